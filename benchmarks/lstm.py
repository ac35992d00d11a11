"""The LSTM generator against the same network in jitted JAX."""

import sys

from harness import PEERS, ROOT, print_table, timed

if __name__ == "__main__":
    ours = timed(ROOT / "build/release/benchmarks/lstm").output
    theirs = timed(sys.executable, PEERS / "jax_lstm.py").output
    rows = [
        [label, float(ours[key]), float(theirs[key]), (ours[key] / theirs[key]) ** power]
        for label, key, power in (
            ("paths sampled a second", "sampled_per_second", 1),
            ("paths with derivatives a second", "gradients_per_second", 1),
            ("seconds of training", "train_seconds", -1),
            ("variance of the log weight then", "variance", -1),
        )
    ]
    print_table("The LSTM generator", ["", "pathsum", "JAX", "pathsum's advantage"], rows)
