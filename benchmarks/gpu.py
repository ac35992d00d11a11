"""The 64-site single-well ring on a GPU, against two cores and against the JAX generator on the same card."""

import math
import sys

from harness import PEERS, ROOT, check, is_installed, measured, pathsum, print_table, timed
from rings import BETA, formula

SITES, CONSTANTS = 64, (0.5, 0.5, 1.0)
SLICES, TOLERANCE, JAX_BATCH = 48, 0.0002, 65536
FORMULA = formula(SITES, *CONSTANTS)


def jax_has_a_gpu() -> bool:
    return is_installed("jax") and measured([sys.executable, "-c", "import jax; jax.devices('gpu')"])[1] == 0


def sampling() -> None:
    program = ROOT / "build/release/benchmarks/sampling"
    cpu = timed(program, FORMULA, BETA, SLICES, "cpu", 2).output
    gpu = timed(program, FORMULA, BETA, SLICES, "cuda", 8).output
    check("the GPU", gpu["log_z"], math.hypot(cpu["error"], gpu["error"]), cpu["log_z"])
    rates = {"pathsum, GPU": gpu["paths_per_second"], "pathsum, two cores": cpu["paths_per_second"]}
    if jax_has_a_gpu():
        arguments = (SITES, *CONSTANTS, BETA, SLICES, 0.0002, JAX_BATCH)
        rates["JAX, GPU"] = timed(sys.executable, PEERS / "jax_generator.py", *arguments).output[
            "paths_per_second"
        ]
    rows = [[name, f"{rate:,.0f}", gpu["paths_per_second"] / rate] for name, rate in rates.items()]
    if "JAX, GPU" not in rates:
        rows.append(["JAX, GPU", "not measured: this Python has no JAX for the GPU", ""])
    print_table(
        f"Sampling ring64-single with {SLICES} slices",
        ["sampler", "paths a second", "pathsum's GPU over it"],
        rows,
    )


def whole_runs() -> None:
    job = ["thermo", "--potential", FORMULA, "--beta", BETA, "--tolerance", TOLERANCE]
    runs = {"GPU": pathsum(*job, "--device", "cuda"), "two cores": pathsum(*job, "--threads", 2)}
    gpu, cpu = (run.output["log_z"] for run in runs.values())
    check("the GPU", gpu["value"], math.hypot(cpu["error"], gpu["error"]), cpu["value"])
    print_table(
        f"ln Z of ring64-single to {TOLERANCE}, as a whole command",
        ["on", "seconds", "paths", "ln Z"],
        (
            [name, run.wall, run.output["paths"], "{value:.4f} +- {error:.4f}".format(**run.output["log_z"])]
            for name, run in runs.items()
        ),
    )


def tables() -> None:
    sampling()
    whole_runs()
