"""What describes a token: a file for each kind of feature."""
