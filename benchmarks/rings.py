"""ln Z of phi^4 rings against hand-tuned path-integral Monte Carlo and a JAX generator, and its scaling."""

import math
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from harness import PEERS, ROOT, Race, Timing, check, pathsum, peer, print_table, timed

BETA = 4
EVERYDAY_TOLERANCE = 0.002


def formula(sites: int, a: float, b: float, coupling: float) -> str:
    return f"sum(k, 1, {sites}, {a}*x[k]^2 + {b}*x[k]^4 + {coupling / 2}*(x[mod(k, {sites}) + 1] - x[k])^2)"


@dataclass
class Ring:
    """A peer's slices are the fewest, in fours, whose error is under half the tolerance. Where a peer is slow
    it runs to a looser error, and its time is scaled by the square."""

    name: str
    sites: int
    constants: tuple[float, float, float]  # a, b and J
    log_z: tuple[float, float]  # the reference and its error
    tolerance: float
    chain_slices: int
    chain_error: float
    jax_slices: int | None = None  # for the everyday tolerance
    jax_error: float = EVERYDAY_TOLERANCE

    def check(self, who: str, value: float, *errors: float) -> None:
        check(f"{who} on {self.name}", value, math.hypot(self.log_z[1], *errors), self.log_z[0])


SINGLE, DOUBLE = (0.5, 0.5, 1.0), (-0.75, 0.25, 0.5)
RINGS = [
    Ring("ring16-deep", 16, (-1.5, 0.25, 0.1), (73.45481, 1e-4), 0.001, 40, 0.004, 32, 0.004),
    Ring("ring16-double", 16, DOUBLE, (-14.4713, 8e-4), 0.0002, 24, 0.0005, 28),
    Ring("ring16-single", 16, SINGLE, (-60.8481, 3e-4), 0.0001, 44, 0.0001, 36),
    Ring("ring64-single", 64, SINGLE, (-243.3922, 3e-4), 0.0001, 60, 0.0001),
]


def ours(ring: Ring, tolerance: float, *options: object, beta: float = BETA, seeds: int = 3) -> Timing:
    command = (
        "thermo",
        "--potential",
        formula(ring.sites, *ring.constants),
        "--beta",
        beta,
        "--tolerance",
        tolerance,
        *options,
    )
    run = pathsum(*command, seeds=seeds)
    if beta == BETA and math.isfinite(ring.log_z[1]):
        ring.check("pathsum", run.output["log_z"]["value"], run.output["log_z"]["error"])
    return run


def scaling_note(error: float, tolerance: float) -> str:
    return f"; peer scaled from {error}" if error > tolerance else ""


def chain_race(ring: Ring, tolerance: float, slices: int, error: float) -> Race:
    program = ROOT / "build/release/pimc_ring"
    seeds = (1, 2, 3) if error == tolerance else (1,)
    runs = [timed(program, ring.sites, *ring.constants, BETA, slices, error, seed).output for seed in seeds]
    for run in runs:
        ring.check("pimc_ring", run["log_z"], run["error"], tolerance / 2)
    seconds = statistics.median(run["seconds"] for run in runs) * (error / tolerance) ** 2
    mine = ours(ring, tolerance, "--threads", 1).cpu
    note = "CPU time" + scaling_note(error, tolerance)
    return Race(f"ln Z, {ring.name}", tolerance, "PIMC", seconds, mine, note)


def jax_race(ring: Ring) -> Race:
    tolerance, seconds = EVERYDAY_TOLERANCE, None
    if run := peer(
        "jax", "jax_generator.py", ring.sites, *ring.constants, BETA, ring.jax_slices, ring.jax_error
    ):
        ring.check("jax_generator", run["log_z"], run["error"], tolerance / 2)
        sampling = (run["seconds"] - run["train_seconds"]) * (ring.jax_error / tolerance) ** 2
        seconds = run["train_seconds"] + sampling
    note = "training included" + scaling_note(ring.jax_error, tolerance)
    return Race(f"ln Z, {ring.name}", tolerance, "JAX", seconds, ours(ring, tolerance).wall, note)


def races() -> Iterator[Race]:
    source, program = PEERS / "pimc_ring.cpp", ROOT / "build/release/pimc_ring"
    subprocess.run(["g++", "-O3", "-march=native", "-ffast-math", source, "-o", program], check=True)
    for ring in RINGS:
        yield chain_race(ring, ring.tolerance, ring.chain_slices, ring.chain_error)
    yield chain_race(RINGS[2], EVERYDAY_TOLERANCE, 20, EVERYDAY_TOLERANCE)
    yield from (jax_race(ring) for ring in RINGS if ring.jax_slices)


def scaling() -> Iterator[list[object]]:
    cases = [(sites, BETA, 0.001 * math.sqrt(sites)) for sites in (16, 64, 256)] + [(16, 40, 0.004)]
    for sites, beta, tolerance in cases:
        ring = Ring("", sites, SINGLE, (math.nan, math.inf), tolerance, 0, 0)
        run = ours(ring, tolerance, beta=beta)
        yield [sites, beta, tolerance, run.output["paths"], run.output["slices"], run.cpu, run.megabytes]


def threads() -> Iterator[list[object]]:
    for ring, tolerance in ((RINGS[2], 0.0001), (RINGS[0], 0.001), (RINGS[1], 0.0003)):
        one, two = (ours(ring, tolerance, "--threads", count).wall for count in (1, 2))
        yield [ring.name, tolerance, one, two, one / two]


def tables() -> None:
    print_table(
        "Scaling of the single-well ring",
        ["sites", "beta", "tolerance", "paths", "slices", "CPU s", "peak MB"],
        scaling(),
    )
    print_table("Threads", ["case", "tolerance", "one, s", "two, s", "ratio"], threads())
