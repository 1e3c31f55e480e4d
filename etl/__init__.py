"""Loading: from sources to the dimensions and facts of a star."""
