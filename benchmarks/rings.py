"""ln Z of phi^4 rings against a JAX generator and hand-tuned path-integral Monte Carlo, and its scaling."""

import math
import subprocess
import sys
from collections.abc import Iterator

from harness import PEERS, ROOT, Timing, check, pathsum, print_table, timed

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


def races() -> Iterator[list[object]]:
    pimc = ROOT / "build/release/pimc_ring"
    subprocess.run(
        ["g++", "-O3", "-march=native", "-ffast-math", PEERS / "pimc_ring.cpp", "-o", pimc], check=True
    )
    for name, (constants, exact, chain_slices, slices) in RINGS.items():
        ours = log_z(ring(16, *constants), BETA, TOLERANCE, seeds=3)
        check(name, ours.output["log_z"]["value"], ours.output["log_z"]["error"], exact)
        error = DEEP_PEER_ERROR if name == "ring16-deep" else TOLERANCE
        chain = timed(pimc, 16, *constants, BETA, chain_slices, error, 1).output
        check("pimc_ring", chain["log_z"], math.hypot(chain["error"], TOLERANCE / 2), exact)
        chain_seconds = chain["seconds"] * (error / TOLERANCE) ** 2
        learned = timed(
            sys.executable, PEERS / "jax_generator.py", 16, *constants, BETA, slices, error
        ).output
        check("jax_generator", learned["log_z"], math.hypot(learned["error"], TOLERANCE / 2), exact)
        sampling = (learned["seconds"] - learned["train_seconds"]) * (error / TOLERANCE) ** 2
        jax_seconds = learned["train_seconds"] + sampling
        yield [
            name,
            ours.wall,
            jax_seconds,
            jax_seconds / ours.wall,
            ours.cpu,
            chain_seconds,
            chain_seconds / ours.cpu,
        ]


def scaling() -> Iterator[list[object]]:
    cases = [(sites, BETA, 0.001 * math.sqrt(sites)) for sites in (16, 64, 256)]
    cases += [(16, 40, 0.004), (16, BETA, 0.0004)]
    for sites, beta, tolerance in cases:
        run = log_z(ring(sites, *RINGS["ring16-single"][0]), beta, tolerance, seeds=1)
        yield [sites, beta, tolerance, run.output["paths"], run.output["slices"], run.cpu, run.megabytes]


if __name__ == "__main__":
    print_table(
        f"ln Z to {TOLERANCE}, training included",
        ["case", "pathsum s", "JAX s", "JAX / pathsum", "pathsum CPU s", "PIMC CPU s", "PIMC / pathsum"],
        races(),
    )
    print_table(
        "Scaling of the single-well ring",
        ["sites", "beta", "tolerance", "paths", "slices", "CPU s", "peak MB"],
        scaling(),
    )
