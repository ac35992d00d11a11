"""The expansion of the double well 0.05 x^4 - x^2: its training against JAX, its evaluation against NumPy."""

import os
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import ROOT, Race, Timing, check, pathsum, peer, print_table, timed

TIMER = ROOT / "build/release/benchmarks/expansion_timing"
TRAIN = ["train", "--potential", "0.05*x^4 - x^2", "--method", "expansion", "--range=-6:6", "--time", "2.5:3"]
RECIPES = {"paper": ["--recipe", "paper"], "default": ["--tolerance", "0.001"]}
POINTS = 1_000_000


def train(folder: Path, recipe: str) -> Timing:
    return pathsum(
        *TRAIN, *RECIPES[recipe], "--save", folder / "model.json", "--output", folder / "terms.csv"
    )


def gaussian_formula(table: np.ndarray, start: np.ndarray, end: np.ndarray, beta: np.ndarray) -> np.ndarray:
    s = (2 * beta - table[0, 0] - table[0, 1]) / (table[0, 1] - table[0, 0])
    m, d = (start + end) / 2, end - start
    monomials = np.stack([np.ones_like(m), m, d, m * m, m * d, d * d])
    features = [monomials]
    while 6 * len(features) < table.shape[1] - 3:
        features.append(features[-1] * s)
    return table[:, 2] @ np.exp(table[:, 3:] @ np.concatenate(features))


def oscillator_formula(table: np.ndarray, start: np.ndarray, end: np.ndarray, beta: np.ndarray) -> np.ndarray:
    amplitude, energy, length, frequency, shift = table.T[:, :, None]
    frequency = np.maximum(frequency, 1e-8)
    a, b = (start - shift) / length, (end - shift) / length
    spring = frequency / np.sinh(frequency * beta)
    action = spring * ((a * a + b * b) * np.cosh(frequency * beta) - 2 * a * b) / 2
    return (amplitude / length * np.sqrt(spring / (2 * np.pi)) * np.exp(-energy * beta - action)).sum(axis=0)


def evaluation(folder: Path, recipe: str, formula: Callable[..., np.ndarray]) -> Race:
    """NumPy gets the points in pieces that fit the cache, which is faster than all at once."""
    train(folder, recipe)
    points = np.random.default_rng(0).uniform([[-6], [-6], [2.5]], [[6], [6], [3]], (3, POINTS))
    points.tofile(folder / "points")
    ours = timed(
        TIMER, "evaluate", folder / "model.json", folder / "points", folder / "values", os.cpu_count()
    )
    table = np.loadtxt(folder / "terms.csv", delimiter=",", skiprows=1)
    pieces = np.split(points, POINTS // 2000, axis=1)

    def evaluate() -> np.ndarray:
        return np.concatenate([formula(table, *piece) for piece in pieces])

    values = evaluate()
    check(
        "The largest difference",
        np.abs(values - np.fromfile(folder / "values")).max() / values.max(),
        1e-7,
        0,
    )
    case = f"a million points of the {recipe} expansion ({len(table)} terms)"
    theirs = min(timeit.repeat(evaluate, number=1, repeat=3))
    return Race(case, "", "NumPy", theirs, ours.output["seconds"], "NumPy uses one core")


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = timed(TIMER, "train", folder / "paths").output
        theirs = peer("optax", "jax_expansion.py", folder / "paths", ours["epochs"])
        note = f"losses {theirs['loss']:.3f} and {ours['loss']:.3f}" if theirs else ""
        yield Race(
            "the paper's training of the expansion",
            "",
            "JAX",
            theirs and theirs["seconds"],
            ours["seconds"],
            note,
        )
        yield evaluation(folder, "paper", oscillator_formula)
        yield evaluation(folder, "default", gaussian_formula)


def tables() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = {recipe: train(Path(folder), recipe) for recipe in RECIPES}
    rows = ([name, run.output["validation_error"]["value"], run.wall, run.cpu] for name, run in runs.items())
    print_table("`train`, with its validation", ["recipe", "error over the peak", "s", "CPU s"], rows)
