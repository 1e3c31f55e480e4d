"""Charts: what one shows, as plain values, and the one place where it is drawn."""
