"""Finds kernels by name. Every public class in `faults/` and `correct/` is in the set."""

import importlib
import inspect
import pkgutil

import kernels
from kernels import Kernel


def load(name: str) -> type[Kernel]:
    module, _, member = name.rpartition(".")
    kernel: type[Kernel] = getattr(importlib.import_module(module), member)
    return kernel


def plain_kernel(op: str) -> type[Kernel]:
    [kernel] = (member for member in vars(kernels).values() if getattr(member, "OP", "") == op)
    found: type[Kernel] = kernel
    return found


def members(package: str) -> dict[str, type[Kernel]]:
    """The kernels of `faults` or `correct`, by the names that `load` takes."""
    found = {}
    for entry in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        for name, member in vars(importlib.import_module(entry.name)).items():
            if inspect.isclass(member) and member.__module__ == entry.name and name[0] != "_":
                found[f"{entry.name}.{name}"] = member
    return found
