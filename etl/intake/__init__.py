"""Taking in what is new in files, databases and Python tables, into each source's stored copy."""
