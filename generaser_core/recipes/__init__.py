"""What differs between model families. Nothing outside this package names a model."""
