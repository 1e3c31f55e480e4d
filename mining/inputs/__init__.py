"""What miners read: a table, a file or the warehouse, turned into integer codes."""
