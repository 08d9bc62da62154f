"""Fuzzes each planted fault until it is found, and each correct kernel for a fixed number of cases.

Exit status: 0 all is well, 1 a miss, an alarm or an unsound finding, 2 it could not do its job.
"""

import argparse
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from catalogue import load, members
from trials import Examiner, OpjuryError, Trial

ROOT = Path(__file__).resolve().parents[2]
TRIAL_ROW = "{:<11} {:<42} {:>4} {:<11} {:>7} {:>7} {:<16} {:>8}"
TOTAL_ROW = "{:<22} {:>6} {:>6} {:>12} {:>10} {:>14} {:>12}"


def seeds(text: str) -> list[int]:
    return [int(seed) for seed in text.split(",")]


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from error


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev detection", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", type=pattern, default="", help="a regular expression for the names")
    add("--seeds", type=seeds, default=[1], metavar="A,B", help="a run for each (default: 1)")
    add("--time", default="30s", help="the limit for each fault (default: 30s)")
    add("--fault-cases", type=int, metavar="N", help="a limit in cases, in place of --time")
    add("--cases", type=int, default=5000, help="for each correct kernel (default: 5000)")
    add("--jobs", type=int, help="for each campaign (default: opjury's)")
    add("--opjury", type=Path, metavar="PATH", help="the program (default: build it)")
    add("--out", type=Path, default=ROOT / "build/detection", metavar="DIR", help="for reports")
    add("--list", action="store_true", help="only describe the kernels")
    options = parser.parse_args()
    options.names = list(filter(options.filter.search, members("faults") | members("correct")))
    if not options.names:
        parser.error(f"no name matches {options.filter.pattern!r}; --list shows them")
    return options


def print_trial(trial: Trial) -> None:
    _, group, name = trial.name.split(".")
    name += " *" if load(trial.name).HARD else ""
    figures = trial.cases, f"{trial.seconds:.1f}", trial.kind
    elements = "" if trial.elements is None else trial.elements
    print(TRIAL_ROW.format(group, name, trial.seed, trial.outcome, *figures, elements).rstrip())
    sys.stdout.flush()


def print_totals(trials: list[Trial]) -> None:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.name.rpartition(".")[0]].append(trial)
    groups["hard faults (*)"] = [trial for trial in trials if load(trial.name).HARD]
    for package in ("faults", "correct"):
        groups[f"all {package}"] = [trial for trial in trials if trial.name.startswith(package)]
    heads = "runs", "good", "median cases", "most cases", "median seconds", "most seconds"
    print("\n" + TOTAL_ROW.format("", *heads))
    for name, group in groups.items():
        if group:
            cases, seconds = [trial.cases for trial in group], [trial.seconds for trial in group]
            counts = len(group), sum(trial.is_good for trial in group)
            times = f"{statistics.median(seconds):.1f}", f"{max(seconds):.1f}"
            print(TOTAL_ROW.format(name, *counts, statistics.median_low(cases), max(cases), *times))


def measure(options: argparse.Namespace) -> list[Trial]:
    if options.opjury is None:
        subprocess.run([ROOT / "dev", "build"], check=True, stdout=sys.stderr)
    opjury = options.opjury or ROOT / "build/release/bin/opjury"
    examiner = Examiner(opjury.absolute(), options.out, options.jobs)
    heads = "class", "kernel", "seed", "outcome", "cases", "seconds", "kind", "elements"
    print(TRIAL_ROW.format(*heads))
    limit = ["--cases", options.fault_cases] if options.fault_cases else ["--time", options.time]
    trials = []
    for name in options.names:
        for seed in options.seeds:
            if name.startswith("faults"):
                trials.append(examiner.hunt(name, seed, limit))
            else:
                trials.append(examiner.clear(name, seed, options.cases))
            print_trial(trials[-1])
    return trials


def main() -> int:
    options = read_options()
    if options.list:
        for name in options.names:
            print(f"{name:<60} {load(name).__doc__ or ''}".rstrip())
        return 0
    try:
        trials = measure(options)
    except (OpjuryError, OSError, subprocess.CalledProcessError) as error:
        print(f"detection: {error}", file=sys.stderr)
        return 2
    print_totals(trials)
    bad = [trial for trial in trials if not trial.is_good]
    for trial in bad:
        print(f"{trial.outcome}: {trial.name}, seed {trial.seed} {trial.call:.200}".rstrip())
    print(f"The reports are in {options.out}")
    return 1 if bad else 0


if __name__ == "__main__":
    sys.exit(main())
