"""The worker side of a Python target."""
