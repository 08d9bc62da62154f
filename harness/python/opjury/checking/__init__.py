"""`opjury.check`: what the caller declares, and the workers for its two functions."""
