"""FeynmaNN against peers/jax_feynmann.py, in float32 with compilation left out, and `fit` on large tables."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import ROOT, Race, is_installed, pathsum, print_table, timed

# Each task's name, and its keys for JAX and for feynmann_step.cpp. `fit` takes a costlier step than Adam.
TASKS = [
    ("forward", "forward", "forward"),
    ("Adam step", "step", "step"),
    ("`fit`'s step", "step", "rotated_step"),
]


def median_seconds(call: Callable[[], object]) -> float:
    """By the same rule as feynmann_step.cpp."""
    call()
    times: list[float] = []
    while len(times) < 30 or sum(times) < 0.3:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return statistics.median(times)


def jax_seconds(width: int, batch: int) -> dict[str, float]:
    import jax
    import optax
    from peers import jax_feynmann as peer

    net, optimiser = peer.init(2, 1, width), optax.adam(1e-3)
    x = jax.random.normal(jax.random.key(0), (batch, 2))
    y, state, step, forward = x[:, :1], optimiser.init(net), peer.stepper(optimiser), jax.jit(peer.forward)
    return {
        "forward": median_seconds(lambda: jax.block_until_ready(forward(net, x))),
        "step": median_seconds(lambda: jax.block_until_ready(step(net, state, x, y))),
    }


def races() -> Iterator[Race]:
    for width, batch in ((32, 256), (64, 4096)):
        ours = timed(ROOT / "build/release/benchmarks/feynmann_step", width, batch).output
        theirs = jax_seconds(width, batch) if is_installed("optax") else {}
        for name, their_task, our_task in TASKS:
            case = f"FeynmaNN {name}, width {width}, batch {batch}"
            yield Race(case, "", "JAX", theirs.get(their_task), 1e-3 * ours[our_task]["wall"])


def large_fits() -> Iterator[list[object]]:
    for rows in (250_000, 1_000_000):
        a, b, c, d = inputs = np.random.default_rng(0).uniform(-1, 1, (4, rows))
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "table.csv"
            values = np.c_[inputs.T, np.sin(6 * a * b + 3 * c) * np.exp(-d * d)]
            np.savetxt(table, values, fmt="%.15g", delimiter=",", header="a,b,c,d,f", comments="")
            run = pathsum(
                "fit",
                "--data",
                table,
                "--inputs",
                "a,b,c,d",
                "--outputs",
                "f",
                "--save",
                table.with_suffix(".json"),
            )
        yield [f"{rows:,}", run.wall, run.cpu, run.megabytes, run.output["test_rmse"]]


def tables() -> None:
    print_table("`fit` on large tables", ["rows", "s", "CPU s", "peak MB", "test_rmse"], large_fits())
