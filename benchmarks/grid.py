"""The grid against a SciPy sine DVR of equal accuracy, both called from Python.

SciPy is given the right box and the smallest grid that reaches the accuracy, and solves once. It is also
timed on that grid and the next, the least that tells a user the error. pathsum finds its own box and
spacing, and also returns the density.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pathsum
from harness import PATHSUM, check, print_table
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import logsumexp

ACCURACY = 1e-8
Potential = Callable[..., np.ndarray]


def axis(half_width: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    j = np.arange(1, size + 1)
    waves = np.sqrt(2 / (size + 1)) * np.sin(np.pi * np.outer(j, j) / (size + 1))
    return half_width * (2 * j / (size + 1) - 1), waves * (np.pi * j / (2 * half_width)) ** 2 / 2 @ waves


def dense_levels(potential: Potential, dimensions: int, half_width: float, size: int) -> np.ndarray:
    x, kinetic = axis(half_width, size)
    if dimensions == 2:
        kinetic = np.kron(kinetic, np.eye(size)) + np.kron(np.eye(size), kinetic)
    values = potential(*np.meshgrid(*[x] * dimensions, indexing="ij"))
    return eigh(kinetic + np.diag(values.ravel()))[0]


def ground(potential: Potential, dimensions: int, half_width: float, size: int) -> float:
    if dimensions == 1:
        return float(dense_levels(potential, 1, half_width, size)[0])
    x, kinetic = axis(half_width, size)
    values = potential(*np.meshgrid(x, x, indexing="ij"))

    def apply(flat: np.ndarray) -> np.ndarray:
        state = flat.reshape(size, size)
        return (kinetic @ state + state @ kinetic + values * state).ravel()

    operator = LinearOperator((size**2, size**2), apply, dtype=float)
    return float(eigsh(operator, k=2, which="SA", tol=ACCURACY)[0].min())


def log_z(potential: Potential, dimensions: int, half_width: float, size: int) -> float:
    return float(logsumexp(-dense_levels(potential, dimensions, half_width, size)))


def our_ground(formula: str) -> float:
    return pathsum.ground(pathsum.Problem(formula), method="grid", tolerance=ACCURACY).energy.value


def our_log_z(formula: str) -> float:
    return pathsum.thermo(pathsum.Problem(formula), beta=1, method="grid", tolerance=ACCURACY).log_z.value


def milliseconds(call: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(call, number=1, repeat=7))


def races() -> Iterator[list[object]]:
    problems: list[tuple[str, Potential, int, float]] = [
        ("0.05*x^4 - x^2", lambda x: 0.05 * x**4 - x**2, 1, 7.0),
        ("(1 + x^2)*(1 + y^2)", lambda x, y: (1 + x**2) * (1 + y**2), 2, 5.0),
    ]
    for formula, potential, dimensions, half_width in problems:
        for name, ours, theirs in (("ground", our_ground, ground), ("ln Z at beta 1", our_log_z, log_z)):
            solve = partial(theirs, potential, dimensions, half_width)
            value = ours(formula)
            size = next(n for n in range(16, 200, 2) if abs(solve(n) - value) < ACCURACY)
            check(name, value, ACCURACY, solve(size + size // 5))
            mine, once = milliseconds(partial(ours, formula)), milliseconds(partial(solve, size))
            checked = once + milliseconds(partial(solve, size + size // 5))
            yield [f"{dimensions}-D {name}", mine, once, once / mine, checked, checked / mine]


def whole_commands() -> list[object]:
    """A SciPy script pays for its imports, and the command for its start-up."""
    ours = [PATHSUM, "ground", "--potential", "0.05*x^4 - x^2", "--tolerance", str(ACCURACY)]
    mine, theirs = (
        milliseconds(partial(subprocess.run, command, capture_output=True, check=True))
        for command in (ours, [sys.executable, "-c", "import scipy.linalg"])
    )
    return ["1-D ground as a command, against importing SciPy", mine, theirs, theirs / mine, "", ""]


if __name__ == "__main__":
    print_table(
        f"The grid to {ACCURACY:g}",
        ["case", "pathsum ms", "SciPy once ms", "ratio", "SciPy with a check ms", "ratio"],
        [*races(), whole_commands()],
    )
