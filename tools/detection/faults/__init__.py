"""Planted faults: a module for each class, and a subclass of a plain kernel for each fault."""
