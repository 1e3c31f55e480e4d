"""Preprocessing: the steps of a source's `clean` section, as SQL over its rows."""
