"""What a user asked for: the options, checked and turned into what the computations take."""
