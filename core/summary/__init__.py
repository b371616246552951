"""The figures of every result as plain data, and as a few lines of text."""
