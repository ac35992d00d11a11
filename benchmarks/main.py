"""Prints one table of all the races, or for the benchmarks named their races and their other tables.

A benchmark is a module here with `races()`, which yields harness.Race records, or `tables()`, which prints,
or both; or else a program built from NAME.cpp.
"""

import importlib
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from harness import ROOT, Race, print_table

RACES = ["rings", "ground", "thermal", "grid", "lstm", "expansion", "feynmann"]


def duration(seconds: float) -> str:
    value, unit = (1e3 * seconds, "ms") if seconds < 0.1 else (seconds, "s")
    return f"{float(f'{value:.2g}'):,.12g} {unit}"


def cells(race: Race) -> list[object]:
    theirs, ratio = "not measured", ""
    if race.theirs is not None:
        theirs, ratio = duration(race.theirs), f"{float(f'{race.theirs / race.ours:.2g}'):,.12g}"
    return [race.case, race.error, race.peer, theirs, duration(race.ours), ratio, race.note]


def print_races(races: Iterable[Race]) -> None:
    header = ["case", "wanted error", "peer", "peer's time", "pathsum's", "ratio", "note"]
    print_table("Against the peers; a ratio above 1 is a win", header, map(cells, races))


def main(names: list[str]) -> None:
    programs = [name for name in names if not Path(__file__).with_name(f"{name}.py").exists()]
    modules = [importlib.import_module(name) for name in names or RACES if name not in programs]
    if racers := [module for module in modules if hasattr(module, "races")]:
        print_races(race for module in racers for race in module.races())
    for module in modules:
        if names and hasattr(module, "tables"):
            module.tables()
    for name in programs:
        subprocess.run([ROOT / "build/release/benchmarks" / name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
