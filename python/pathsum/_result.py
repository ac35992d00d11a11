"""What runs return."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import numpy as np

from . import _core, _plot
from ._arrays import Array, Numbers
from ._callback import make_callback, unsaved_function
from ._errors import InputError, PathsumWarning, UnreliableError, in_python_terms
from ._records import Checkmark, Density, Estimate, KernelPoint, Observable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

_METASTABLE = (
    "The well is metastable. Escape from it is negligible at this tolerance: the result is the well's."
)


class _Asked(dict[str, Any]):
    """The problem and seed behind a result. It pickles even where the potential's function does not."""

    def __reduce__(self) -> tuple[Any, ...]:
        problem = dict(self["problem"])
        if "callback" in problem:
            problem["callback"] = make_callback(unsaved_function, problem["callback"].dimensions, None)
        return _Asked, ({**self, "problem": problem},)


class _Printable:
    def _report(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_json(self) -> str:
        """What the command line prints with --json."""
        return _core.to_json(self._report())

    def to_csv(self) -> str:
        """What the command line writes with --output."""
        return _core.to_csv(self._report())

    def to_html(self) -> str:
        """The page that the command line writes with --report."""
        return _core.to_html(self._report())

    def __str__(self) -> str:
        return _core.to_text(self._report()).rstrip("\n")


@dataclass(frozen=True, eq=False, repr=False)
class Result(_Printable):
    """One method's answer at one point or temperature, with the fields of the command line's JSON.

    A field that does not apply is None or empty. `print(result)` shows the command line's table.
    """

    method: str
    status: Literal["ok", "metastable", "unreliable"]
    warnings: list[str]
    seconds: float

    point: KernelPoint | None
    log_kernel: Estimate | None
    kernel: Estimate | None

    beta: float | None
    temperature: float | None
    log_z: Estimate | None
    free_energy: Estimate | None
    energy: Estimate | None
    kinetic_energy: Estimate | None
    entropy: Estimate | None
    heat_capacity: Estimate | None

    gap: Estimate | None
    levels: list[Estimate]
    density: list[Density]
    observables: list[Observable]

    variational_bound: Estimate | None
    effective_fraction: float | None
    paths: int | None
    slices: int | None
    projection_beta: float | None
    grid_points: list[int]
    neurons: int | None

    validation_error: Estimate | None
    relative_sum_error: float | None
    train_rmse: float | None
    test_rmse: float | None
    loss_history: Array

    convergence: list[Checkmark]
    sample_paths: list[Array]

    _asked: Mapping[str, Any] = field(default_factory=dict)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the density, or else the loss of a training, or else K. Needs matplotlib."""
        return _plot.results([self], None, ax)

    def _report(self) -> dict[str, Any]:
        return {**self._asked, "results": [self]}

    def __repr__(self) -> str:
        labels = ("method", "status", "beta", "train_rmse", "test_rmse")
        shown = [
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if isinstance(value, Estimate) or (name in labels and value not in (None, "auto"))
        ]
        return f"Result({', '.join(shown)})"


class Results(_Printable, Sequence[Result]):
    """One Result per question and method, in the order asked."""

    def __init__(self, results: Iterable[Result], shape: tuple[int, ...] = (-1,)) -> None:
        self._results = list(results)
        self._shape = shape

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Results: ...
    def __getitem__(self, index: int | slice) -> Result | Results:
        return Results(self._results[index]) if isinstance(index, slice) else self._results[index]

    def __len__(self) -> int:
        return len(self._results)

    def _estimates(self, name: str) -> list[Estimate]:
        found = [getattr(result, name, None) for result in self]
        if found and not any(isinstance(item, Estimate) for item in found):
            raise InputError(f"These results have no estimate called {name!r}.")
        return [item or Estimate(np.nan, statistical=np.nan) for item in found]

    def values(self, name: str) -> Numbers:
        """One estimate, such as "log_z", as an array in the shape of the question; NaN if missing."""
        found = self._estimates(name)
        numbers = [item.value if item.imag is None else complex(item) for item in found]
        return np.array(numbers).reshape(self._shape)

    def errors(self, name: str) -> Array:
        """The error bars that go with `values(name)`."""
        return np.array([item.error for item in self._estimates(name)]).reshape(self._shape)

    def plot(self, name: str | None = None, ax: Axes | None = None) -> Axes:
        """Draws an estimate against what varies: by default K, or the energy. Needs matplotlib."""
        return _plot.results(self, name, ax)

    def _report(self) -> dict[str, Any]:
        return {**(self[0]._asked if self else {}), "results": self._results}

    def __repr__(self) -> str:
        lines = [f"  {result!r}," for result in self._results[:10]]
        if len(self) > len(lines):
            lines.append(f"  ... and {len(self) - len(lines)} more")
        return "\n".join(["Results([", *lines, "])"])


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Weighted paths. `positions` is (path, time, coordinate), end points included.

    The mean of exp(log_weights) estimates K; for a complex potential each weight also has a phase, and
    otherwise `phases` is empty. `result` is the generator's own estimate. Paths are independent unless
    they had to be annealed.
    """

    times: Array
    positions: Array
    log_weights: Array
    phases: Array
    result: Result

    def plot(self, coordinate: int = 0, ax: Axes | None = None) -> Axes:
        """Draws one coordinate against time, the heavier paths darker. Needs matplotlib."""
        return _plot.paths(self, coordinate, ax)

    def to_csv(self) -> str:
        """What the command line writes with --output."""
        return _core.paths_to_csv({**vars(self), "dimensions": self.positions.shape[2]})

    def __repr__(self) -> str:
        count, times, dimensions = self.positions.shape
        return f"Paths({count} paths, {times} times, {dimensions}-D, log_kernel={self.result.log_kernel!r})"


def make_results(
    found: Iterable[Mapping[str, Any]], problem: Mapping[str, Any], options: Mapping[str, Any]
) -> list[Result]:
    asked = _Asked(problem=problem, seed=options.get("seed"))
    results = []
    for fields in found:
        result = object.__new__(Result)  # as unpickling does; a frozen dataclass's __init__ is slow
        vars(result).update(fields, warnings=[*map(in_python_terms, fields["warnings"])], _asked=asked)
        results.append(result)
    return results


def checked(answer: T, results: Sequence[Result], check: bool) -> T:
    """Raises for an unreliable result, and passes the other results' remarks on as warnings."""
    if not check or all(result.status == "ok" and not result.warnings for result in results):
        return answer
    unreliable = [result for result in results if result.status == "unreliable"]
    remarks = dict.fromkeys(text for result in unreliable or results for text in result.warnings)
    if unreliable:
        raise UnreliableError(" ".join(list(remarks)[:3]) or "The result is unreliable.", answer)
    if any(result.status == "metastable" for result in results):
        warnings.warn(_METASTABLE, PathsumWarning, stacklevel=3)
    for text in list(remarks)[:3]:
        warnings.warn(text, PathsumWarning, stacklevel=3)
    return answer
