"""Runs `opjury.check` on the detection set: each fault until it is found, and each correct kernel
for a fixed number of cases. For each reference it also judges the reference itself, and three
kernels that do no work.

Exit status: 0 all is well, 1 a miss, an alarm or an error.
"""

import argparse
import dataclasses
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import opjury
import torch
from catalogue import ENTRIES
from entry import Entry, Function

PARTS = ("faults", "correct", "itself", "idle")


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, (tuple, list)) else [result]


def zeros(reference: Function) -> Function:
    def zeroed(y: Any) -> Any:
        return y * 0 if y.requires_grad else torch.zeros_like(y)

    return lambda *args: [None if y is None else zeroed(y) for y in _parts(reference(*args))]


def its_input(reference: Function) -> Function:
    def kernel(*args: Any) -> list[Any]:
        outputs = _parts(reference(*args))
        alike = [x for x in args if isinstance(x, torch.Tensor) and x.shape == outputs[0].shape]
        return [(alike or args)[0], *outputs[1:]]

    return kernel


def stale(reference: Function) -> Function:
    """It remembers its answer for each shape, dtype and plain value."""
    answers: dict[str, list[Any]] = {}

    def kernel(*args: Any) -> list[Any]:
        key = str([(x.shape, x.dtype) if isinstance(x, torch.Tensor) else x for x in args])
        outputs = _parts(reference(*args))
        old = answers.setdefault(key, [y.detach().clone() for y in outputs])
        return [y * 0 + kept if y.requires_grad else kept for y, kept in zip(outputs, old)]

    return kernel


def entries_of(part: str) -> Iterator[Entry]:
    if part in ("faults", "correct"):
        yield from (entry for entry in ENTRIES if entry.is_correct == (part == "correct"))
        return
    # A correct entry comes last, so that its options stand for the reference.
    ordered = sorted(ENTRIES, key=lambda entry: entry.is_correct)
    for reference, entry in {entry.reference: entry for entry in ordered}.items():
        kernels = {"itself": reference}
        if part == "idle":
            kernels = {make.__name__: make(reference) for make in (zeros, its_input, stale)}
        for name, kernel in kernels.items():
            yield dataclasses.replace(
                entry, name=f"{entry.name} {name}", kernel=kernel, is_correct=part == "itself"
            )


def outcome_of(entry: Entry, budget: dict[str, Any]) -> tuple[str, str]:
    """One in capitals is a failure of opjury's."""
    with tempfile.TemporaryDirectory() as out:
        try:
            options = {**entry.options, **budget, "out": out}
            report = opjury.check(entry.kernel, entry.reference, entry.inputs, **options)
        except opjury.Divergence as divergence:
            finding = divergence.findings[0]
            if entry.is_correct:
                return "ALARM", f"\n{divergence}"
            return "found", f"{finding['kind']} at case {finding['index']}"
        except opjury.Error as error:
            return "ERROR", str(error)
    counts = "{cases} cases, {weak} weak, {unsupported} not judged".format(**report["summary"])
    return "passed" if entry.is_correct else "MISSED", counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev references", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", help="a regular expression for the names")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--time", type=float, default=20, help="seconds for each fault (default: 20)")
    add("--cases", type=int, default=2000, help="for each correct kernel (default: 2000)")
    add("--seed", type=int, default=1)
    add("--jobs", type=int)
    options = parser.parse_args()
    is_well = True
    for part in options.parts:
        outcomes: Counter[str] = Counter()
        seconds = []
        for entry in entries_of(part):
            if not re.search(options.filter, entry.name):
                continue
            budget = {"cases": options.cases} if entry.is_correct else {"time": options.time}
            start = time.monotonic()
            outcome, text = outcome_of(
                entry, {**budget, "seed": options.seed, "jobs": options.jobs}
            )
            seconds.append(time.monotonic() - start)
            outcomes[outcome] += 1
            print(f"{entry.name:<52} {outcome:<7}{seconds[-1]:6.1f} s  {text}", flush=True)
        if seconds:
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            times = f"median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s"
            print(f"{part}: {counts}; {times}\n", flush=True)
        is_well &= not any(outcome.isupper() for outcome in outcomes)
    return 0 if is_well else 1


if __name__ == "__main__":
    sys.exit(main())
