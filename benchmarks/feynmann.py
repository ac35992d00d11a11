"""Races pathsum's FeynmaNN against peers/jax_feynmann.py, and prints a Markdown table with the ratios.

usage: python benchmarks/feynmann.py           forward pass and training step; needs jax and optax
       python benchmarks/feynmann.py rows      time and memory of `pathsum fit` on large tables
Both sides run in turn on the cores this process may use, in float32, with compile time left out.
"""

import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build" / "release"
ROUNDS = 2


def measure(call):
    """Median wall and mean CPU milliseconds, by the same rule as feynmann_step.cpp."""
    call()
    times, start, cpu_start = [], time.perf_counter(), time.process_time()
    while len(times) < 30 or time.perf_counter() - start < 0.3:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return {
        "wall": 1e3 * statistics.median(times),
        "cpu": 1e3 * (time.process_time() - cpu_start) / len(times),
    }


def jax_timer(width, batch):
    import jax
    import optax
    from peers import jax_feynmann as peer

    net, optimiser = peer.init(2, 1, width), optax.adam(1e-3)
    x = jax.random.normal(jax.random.key(0), (batch, 2))
    y, state, step, forward = x[:, :1], optimiser.init(net), peer.stepper(optimiser), jax.jit(peer.forward)
    return lambda: {
        "forward": measure(lambda: jax.block_until_ready(forward(net, x))),
        "step": measure(lambda: jax.block_until_ready(step(net, state, x, y))),
    }


def time_pathsum(width, batch):
    return json.loads(
        subprocess.check_output([BUILD / "benchmarks" / "feynmann_step", str(width), str(batch)])
    )


def best(rounds, task, clock):
    return min(times[task][clock] for times in rounds)


def race():
    print(
        "| width | batch | task | JAX, ms | pathsum, ms | ratio | JAX, CPU ms | pathsum, CPU ms | CPU ratio |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    tasks = [
        ("forward", "forward", "forward"),
        ("Adam step", "step", "step"),
        ("rotated step of `fit`, against Adam", "step", "rotated_step"),
    ]
    for width in (32, 64):
        for batch in (256, 4096):
            time_jax, theirs, ours = jax_timer(width, batch), [], []
            for _ in range(ROUNDS):
                theirs.append(time_jax())
                ours.append(time_pathsum(width, batch))
            for name, their_task, our_task in tasks:
                cells = []
                for clock in ("wall", "cpu"):
                    peer, own = best(theirs, their_task, clock), best(ours, our_task, clock)
                    cells += [f"{peer:.3g}", f"{own:.3g}", f"{peer / own:.1f}"]
                print(f"| {width} | {batch} | {name} | {' | '.join(cells)} |", flush=True)


def fit_large_tables():
    print("| rows | seconds | CPU seconds | peak MB | test_rmse |")
    print("|---|---|---|---|---|")
    for rows in (250_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            table, rng = Path(folder) / "table.csv", random.Random(0)
            with table.open("w") as file:
                file.write("a,b,c,d,f\n")
                for _ in range(rows):
                    a, b, c, d = (rng.uniform(-1, 1) for _ in range(4))
                    file.write(f"{a},{b},{c},{d},{math.sin(6 * a * b + 3 * c) * math.exp(-d * d)}\n")
            command = [BUILD / "pathsum", "fit", "--data", table, "--inputs", "a,b,c,d", "--outputs", "f"]
            command += ["--save", Path(folder) / "net.json", "--json", "--quiet"]
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                (result,) = json.load(process.stdout)["results"]
                usage = os.wait4(process.pid, 0)[2]
            seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
            megabytes, error = usage.ru_maxrss / 1024, result["test_rmse"]
            print(f"| {rows:,} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} | {error:.2g} |")


if __name__ == "__main__":
    if sys.argv[1:] == ["rows"]:
        fit_large_tables()
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        race()
