"""The rows that an analysis reads, with their attributes: from the cube, or from a table."""
