"""The command line. Each command is a thin call of the like-named method of the API."""
