"""The ready-made Python targets, and the scripts that reproduce their findings."""
