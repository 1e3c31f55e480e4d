"""The star that a model describes: its tables, columns, levels and measures."""
