"""A generated shop to try Starlode on: its catalogue, its trade, and the exports of both."""
