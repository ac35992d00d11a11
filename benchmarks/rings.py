"""ln Z of phi^4 rings against a JAX generator and hand-tuned path-integral Monte Carlo, and its scaling."""

import math
import subprocess
from collections.abc import Iterator

from harness import PEERS, ROOT, Race, Timing, check, pathsum, peer, print_table, timed

BETA, TOLERANCE = 4, 0.002
# (a, b, J), the exact ln Z of 16 sites, and the slices that PIMC and JAX need for half the tolerance.
RINGS = {
    "ring16-single": ((0.5, 0.5, 1.0), -60.8481, 16, 36),
    "ring16-double": ((-0.75, 0.25, 0.5), -14.4713, 20, 28),
    "ring16-deep": ((-1.5, 0.25, 0.1), 73.4548, 32, 32),
}
# The peers are slow on the deep ring: they run to this looser error, and their time is scaled.
DEEP_PEER_ERROR = 0.004


def ring(sites: int, a: float, b: float, coupling: float) -> str:
    return f"sum(k, 1, {sites}, {a}*x[k]^2 + {b}*x[k]^4 + {coupling / 2}*(x[mod(k, {sites}) + 1] - x[k])^2)"


def log_z(formula: str, beta: float, tolerance: float, seeds: int) -> Timing:
    return pathsum("thermo", "--potential", formula, "--beta", beta, "--tolerance", tolerance, seeds=seeds)


def races() -> Iterator[Race]:
    pimc = ROOT / "build/release/pimc_ring"
    subprocess.run(
        ["g++", "-O3", "-march=native", "-ffast-math", PEERS / "pimc_ring.cpp", "-o", pimc], check=True
    )
    for name, (constants, exact, chain_slices, slices) in RINGS.items():
        ours = log_z(ring(16, *constants), BETA, TOLERANCE, seeds=3)
        check(name, ours.output["log_z"]["value"], ours.output["log_z"]["error"], exact)
        error = DEEP_PEER_ERROR if name == "ring16-deep" else TOLERANCE
        scale = (error / TOLERANCE) ** 2
        scaled = f"; peer scaled from {error}" if scale > 1 else ""
        case = f"ln Z, {name}"

        chain = timed(pimc, 16, *constants, BETA, chain_slices, error, 1).output
        check("pimc_ring", chain["log_z"], math.hypot(chain["error"], TOLERANCE / 2), exact)
        yield Race(case, TOLERANCE, "PIMC", scale * chain["seconds"], ours.cpu, f"CPU time{scaled}")

        seconds = None
        if learned := peer("jax", "jax_generator.py", 16, *constants, BETA, slices, error):
            check("jax_generator", learned["log_z"], math.hypot(learned["error"], TOLERANCE / 2), exact)
            seconds = learned["train_seconds"] + scale * (learned["seconds"] - learned["train_seconds"])
        yield Race(case, TOLERANCE, "JAX", seconds, ours.wall, f"training included{scaled}")


def scaling() -> Iterator[list[object]]:
    cases = [(sites, BETA, 0.001 * math.sqrt(sites)) for sites in (16, 64, 256)]
    cases += [(16, 40, 0.004), (16, BETA, 0.0004)]
    for sites, beta, tolerance in cases:
        run = log_z(ring(sites, *RINGS["ring16-single"][0]), beta, tolerance, seeds=1)
        yield [sites, beta, tolerance, run.output["paths"], run.output["slices"], run.cpu, run.megabytes]


def tables() -> None:
    print_table(
        "Scaling of the single-well ring",
        ["sites", "beta", "tolerance", "paths", "slices", "CPU s", "peak MB"],
        scaling(),
    )
