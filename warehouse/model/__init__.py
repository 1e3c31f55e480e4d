"""The model file: its sections, and reading it with every error found at once."""
