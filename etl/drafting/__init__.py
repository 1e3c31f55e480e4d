"""Drafting a model from the data: `starlode init`. `draft.py` lists the stages."""
