"""What Python adds to the library's own time."""

import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pathsum
from harness import print_table

WELL = pathsum.Problem("0.05*x^4 - x^2")


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    outcome = call()
    return outcome, time.perf_counter() - start


def share_of_a_job() -> tuple[float, float]:
    """Wall time beyond the seconds that the library reports, which omit its own survey: an upper bound."""
    tolerance = 1e-3
    for _ in range(4):
        result, seconds = timed(lambda t=tolerance: pathsum.thermo(WELL, 3, method="generator", tolerance=t))
        if 0.7 < seconds < 1.5:
            break
        tolerance *= max(0.3, seconds**0.5)
    return seconds, 1 - result.seconds / seconds


def seconds_per_model_call() -> float:
    """The whole call at one point, the library's arithmetic included: an upper bound too."""
    model = pathsum.train(WELL, method="expansion", range=(-6, 6), time=(2.5, 3), tolerance=0.03, check=False)
    return min(timeit.repeat(lambda: model.kernel(-3.0, 3.0, 2.75), number=2000, repeat=7)) / 2000


class MorseCluster:
    """Four atoms in a trap, with a Morse bond for each pair. It keeps the time spent in its functions."""

    ATOMS = 4
    FIRST, SECOND = np.triu_indices(ATOMS, 1)
    INCIDENCE = np.eye(ATOMS)[FIRST] - np.eye(ATOMS)[SECOND]
    SITES = 1.5 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])

    def __init__(self) -> None:
        self.seconds = 0.0
        self.points = 0

    def bonds(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        atoms = points.reshape(-1, self.ATOMS, 3) + self.SITES
        bonds = atoms[:, self.FIRST] - atoms[:, self.SECOND]
        lengths = np.linalg.norm(bonds, axis=2)
        return bonds, lengths, np.exp(-0.3 * (lengths - 4.2))

    def value(self, points: np.ndarray) -> np.ndarray:
        start = time.perf_counter()
        decay = self.bonds(points)[2]
        energies = 5 * ((1 - decay) ** 2).sum(axis=1) + (points**2).sum(axis=1)
        self.seconds += time.perf_counter() - start
        self.points += len(points)
        return energies

    def gradient(self, points: np.ndarray) -> np.ndarray:
        start = time.perf_counter()
        bonds, lengths, decay = self.bonds(points)
        pulls = (3 * (1 - decay) * decay / lengths)[..., None] * bonds
        slopes = np.einsum("npk,pa->nak", pulls, self.INCIDENCE).reshape(points.shape) + 2 * points
        self.seconds += time.perf_counter() - start
        return slopes


def share_in_a_callable(with_gradient: bool) -> tuple[float, float]:
    cluster = MorseCluster()
    gradient = cluster.gradient if with_gradient else None
    problem = pathsum.Problem(cluster.value, dimensions=3 * cluster.ATOMS, gradient=gradient)
    tolerance = 1e-3 if with_gradient else 3e-3
    _, seconds = timed(lambda: pathsum.thermo(problem, 1, tolerance=tolerance, max_seconds=5, check=False))
    return cluster.seconds / cluster.points, cluster.seconds / seconds


def rows() -> Iterator[list[object]]:
    seconds, share = share_of_a_job()
    yield [f"Python's share of a {seconds:.1f} s job", f"at most {share:.2%}"]
    yield ["Python's time in a saved-model call", f"at most {1e6 * seconds_per_model_call():.1f} µs"]
    for with_gradient in (True, False):
        cost, share = share_in_a_callable(with_gradient)
        kind = f"{1e6 * cost:.2f} µs a point, {'with' if with_gradient else 'without'} a gradient"
        yield [f"time inside a 12-D NumPy callable ({kind})", f"{share:.0%}"]


def tables() -> None:
    print_table("Python", ["measurement", "measured"], rows())
