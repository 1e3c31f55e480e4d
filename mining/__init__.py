"""Pattern mining."""
