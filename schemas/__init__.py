"""The JSON Schema of the model file, and example models."""
