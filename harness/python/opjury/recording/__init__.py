"""Records what a PyTorch function computes, as a program of the engine's primitives."""
