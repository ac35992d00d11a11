"""The LSTM generator against the same network in jitted JAX, on 32 slices of the double well."""

from collections.abc import Iterator

from harness import ROOT, Race, peer, timed

TASKS = {
    "LSTM, sampling a million paths": lambda found: 1e6 / found["sampled_per_second"],
    "LSTM, a million paths with derivatives": lambda found: 1e6 / found["gradients_per_second"],
    "LSTM, training to a log weight's variance of 0.15": lambda found: found["train_seconds"],
}


def races() -> Iterator[Race]:
    ours, theirs = timed(ROOT / "build/release/benchmarks/lstm").output, peer("jax", "jax_lstm.py")
    for task, seconds in TASKS.items():
        yield Race(task, "", "JAX", theirs and seconds(theirs), seconds(ours))
