"""Predicting a class or a number, by models that people can read."""
