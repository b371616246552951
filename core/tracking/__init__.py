"""Movement in three dimensions: slides along the sheets, rigid bodies and vectors."""
