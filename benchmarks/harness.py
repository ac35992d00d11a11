"""What the benchmarks share: a race's record, timing a process, and printing a table."""

import importlib.util
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PATHSUM = ROOT / "build/release/pathsum"
PEERS = ROOT / "benchmarks/peers"


@dataclass
class Race:
    """One row of the table of ratios. Times are in seconds; `theirs` is None if the peer is not installed."""

    case: str
    error: float | str
    peer: str
    theirs: float | None
    ours: float
    note: str = ""


@dataclass
class Timing:
    output: Any
    wall: float
    cpu: float
    megabytes: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured(command: Sequence[object], folder: str | None = None) -> tuple[Timing, int]:
    """A program's output and exit status. GNU time measures its memory, which leaves out this process'."""
    with tempfile.NamedTemporaryFile("r") as usage:
        begun, cpu_before = time.perf_counter(), children_cpu()
        done = subprocess.run(
            ["time", "--quiet", "-f", "%M", "-o", usage.name, *map(str, command)],
            capture_output=True,
            text=True,
            cwd=folder,
            env={k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")},
            check=False,
        )
        wall, cpu = time.perf_counter() - begun, children_cpu() - cpu_before
        kilobytes = float(usage.read())
    return Timing(done.stdout or done.stderr, wall, cpu, kilobytes / 1024), done.returncode


def timed(*command: object) -> Timing:
    """Runs a program that prints JSON."""
    run, status = measured(command)
    if status != 0:
        raise RuntimeError(f"{command[0]} ended with status {status}: {run.output[-500:]}")
    run.output = json.loads(run.output[run.output.index("{") :])  # a peer may chatter first
    return run


def pathsum(*arguments: object, seeds: int = 1) -> Timing:
    """The whole command, start-up included; of several seeds, the run of median length."""
    runs = [timed(PATHSUM, *arguments, "--json", "--seed", seed) for seed in range(1, seeds + 1)]
    run = next(r for r in runs if r.wall == statistics.median_low(r.wall for r in runs))
    run.output = run.output["results"][0]
    return run


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def peer(package: str, script: str, *arguments: object) -> Any:
    """What a script in peers/ prints, or None if its package is missing."""
    return timed(sys.executable, PEERS / script, *arguments).output if is_installed(package) else None


def check(name: str, value: float, error: float, exact: float) -> None:
    if abs(value - exact) > 4 * error:
        raise RuntimeError(f"{name} gives {value} +- {error}, but the reference is {exact}")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
