"""Results: rows with the little that is needed to lay them out."""
