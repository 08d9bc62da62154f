"""The worker side of a Python target. It is internal: only the ready-made targets import it."""
