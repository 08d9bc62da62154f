"""The worker side of a Python target. It is internal: targets do not import it."""
