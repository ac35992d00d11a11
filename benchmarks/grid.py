"""The grid against a sine DVR in SciPy, and against pyslise. All are called from Python.

The peers are given the right box, and return levels alone. SciPy is timed twice: solving once on the smallest
grid that suffices, which needs the answer beforehand, and growing its grid until two answers agree.
pathsum surveys the potential, finds its own box, and also returns an error bar and the density.
"""

import math
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pathsum
from harness import Race, check, is_installed
from scipy.linalg import eigvalsh
from scipy.sparse.linalg import LinearOperator, eigsh
from threadpoolctl import threadpool_limits

ACCURACY = 1e-8


@dataclass
class Case:
    """Asks for ln Z at beta 1 if `is_thermal`, and otherwise for the last of the levels."""

    name: str
    formula: str
    half_width: float
    levels: int
    is_thermal: bool = False

    def __post_init__(self) -> None:
        self.dimensions = 2 if "y" in self.formula else 1
        text = self.formula.replace("^", "**")
        self.potential = eval(f"lambda x, y=0: {text}")
        self.doubled = eval(f"lambda x: 2 * ({text})")  # pyslise solves -y'' + V y = E y

    def answer(self, levels: np.ndarray) -> float:
        return math.log(np.exp(-levels).sum()) if self.is_thermal else levels[self.levels - 1]


WELL, PLANE = "0.05*x^4 - x^2", "(1 + x^2)*(1 + y^2)"
CASES = [
    Case("1-D ground state", WELL, 6.5, 1),
    Case("1-D ln Z", WELL, 6.5, 20, is_thermal=True),
    Case("1-D, 100 levels", WELL, 10.0, 100),
    Case("2-D ground state", PLANE, 4.5, 1),
    Case("2-D ln Z", PLANE, 5.0, 0, is_thermal=True),
]


def by_pathsum(case: Case) -> float:
    problem = pathsum.Problem(case.formula)
    if case.is_thermal:
        return pathsum.thermo(problem, beta=1, tolerance=ACCURACY).log_z.value
    return pathsum.ground(problem, levels=case.levels, tolerance=ACCURACY).levels[-1].value


def by_scipy(case: Case, size: int) -> float:
    j = np.arange(1, size + 1)
    waves = np.sqrt(2 / (size + 1)) * np.sin(np.pi / (size + 1) * np.outer(j, j))
    kinetic = waves * (np.pi * j / (2 * case.half_width)) ** 2 / 2 @ waves
    x = case.half_width * (2 * j / (size + 1) - 1)
    if case.dimensions == 1:
        return case.answer(eigvalsh(kinetic + np.diag(case.potential(x))))
    values = case.potential(x[:, None], x)
    if case.is_thermal:
        unit = np.eye(size)
        return case.answer(
            eigvalsh(np.kron(kinetic, unit) + np.kron(unit, kinetic) + np.diag(values.ravel()))
        )

    def apply(flat: np.ndarray) -> np.ndarray:
        state = flat.reshape(size, size)
        return (kinetic @ state + state @ kinetic + values * state).ravel()

    operator = LinearOperator((size**2, size**2), apply, dtype=float)
    return case.answer(eigsh(operator, k=1, which="SA", tol=ACCURACY, return_eigenvectors=False))


def by_growing_scipy(case: Case) -> float:
    size = max(16, case.levels)
    last = by_scipy(case, size)
    while abs(last - (value := by_scipy(case, size := size + size // 4))) > ACCURACY:
        last = value
    return value


def smallest_size(case: Case, reference: float) -> int:
    """The error changes sign as the grid grows, so one size that hits by accident does not count."""
    size = max(16, case.levels)
    while any(abs(by_scipy(case, size + more) - reference) > ACCURACY for more in range(3)):
        size += 1
    return size


def by_pyslise(case: Case) -> float:
    import pyslise

    problem = pyslise.Pyslise(case.doubled, -case.half_width, case.half_width, tolerance=ACCURACY)
    found = problem.eigenvaluesByIndex(0, case.levels, np.array([0.0, 1.0]))
    return case.answer(np.array([energy / 2 for _, energy in found]))


def seconds(name: str, solve: Callable[[], float], reference: float) -> float:
    """The best time with BLAS on one thread or on all, since threads can slow small matrices down."""
    check(name, solve(), ACCURACY / 2, reference)
    timer, times = timeit.Timer(solve), []
    for threads in (None, 1):
        with threadpool_limits(threads):
            times += timer.repeat(number=1, repeat=max(5, int(0.2 / timer.timeit(1))))
    return min(times)


def races() -> Iterator[Race]:
    for case in CASES:
        solve = partial(by_scipy, case)
        reference = solve(case.levels * 2 + 100 if case.dimensions == 1 else 40)
        size = smallest_size(case, reference)
        ours = seconds("pathsum", partial(by_pathsum, case), reference)
        race = partial(Race, case.name, ACCURACY, ours=ours)
        yield race(
            "SciPy", seconds("SciPy", partial(by_growing_scipy, case), reference), note="grows its grid"
        )
        yield race(
            "SciPy", seconds("SciPy", partial(solve, size), reference), note="told the grid, no error bar"
        )
        if case.dimensions == 1:
            is_there = is_installed("pyslise")
            yield race(
                "pyslise", seconds("pyslise", partial(by_pyslise, case), reference) if is_there else None
            )
