"""A source's declared checks: `rules` judges its rows, and `freshness` its age."""
