"""Propagators that are trained once and then answer anywhere in their range."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import FilePath, Numbers, broadcast_points, interval, intervals, path_bytes, real_list
from ._errors import InputError
from ._options import RunOptions, running
from ._problem import Problem
from ._result import Result, checked, make_results

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def changes(mass: ArrayLike | None, parameters: Mapping[str, complex] | None) -> dict[str, Any]:
    """What a query changes in the problem that a model was trained on."""
    changed: dict[str, Any] = {}
    if mass is not None:
        changed["mass"] = real_list("mass", mass)
    if parameters is not None:
        changed["parameters"] = dict(parameters)
    return changed


class Model:
    """A trained propagator, from `train` or `load`. Any number of threads may ask at once.

    problem: what it was trained on.
    range, time, parameters: the (low, high) of each coordinate, of time and of each trained parameter.
    training: the method, status, `validation_error` and `loss_history` of the training.
    """

    def __init__(self, compiled: _core.Model, problem: Problem | None = None, seed: int = 0) -> None:
        box = compiled.range()
        self._compiled = compiled
        self.problem = problem or Problem._from_fields(compiled.problem())
        self.range: list[tuple[float, float]] = [(side["low"], side["high"]) for side in box["range"]]
        self.time: tuple[float, float] = box["time"]["low"], box["time"]["high"]
        self.parameters: dict[str, tuple[float, float]] = {
            name: (side["low"], side["high"]) for name, side in box["parameters"].items()
        }
        self.dimensions = len(self.range)
        self.training: Result = make_results([compiled.training()], self.problem._fields, {"seed": seed})[0]

    def kernel(
        self,
        x_from: ArrayLike,
        x_to: ArrayLike,
        time: ArrayLike,
        *,
        mass: ArrayLike | None = None,
        parameters: Mapping[str, complex] | None = None,
        **options: Unpack[RunOptions],
    ) -> Numbers:
        """K as a plain array, complex if the potential is. `pathsum.kernel(model, ...)` adds error bars.

        The arguments broadcast; in several dimensions the end points' last axis is the coordinate.
        A point outside the trained range raises InputError.
        """
        start, end, times = broadcast_points(x_from, x_to, time, self.dimensions)
        real, imag = np.empty(times.shape), np.zeros(times.shape)
        arguments = start, end, times, real, imag, changes(mass, parameters)
        if options:
            with running(options) as settings:
                is_complex = self._compiled.evaluate(*arguments, settings)
        else:  # setting up a progress bar would cost more than a small query does
            is_complex = self._compiled.evaluate(*arguments, {})
        return real + 1j * imag if is_complex else real[()]

    def oscillator_table(
        self, *, mass: ArrayLike | None = None, parameters: Mapping[str, complex] | None = None
    ) -> str:
        """An expansion's sum of oscillators as CSV, for use in other code."""
        return self._compiled.oscillator_table(changes(mass, parameters))

    def save(self, path: FilePath) -> None:
        """Writes the file that `load` and the command line's --model read."""
        self._compiled.save(path_bytes(path))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the loss of the training. Needs matplotlib."""
        return self.training.plot(ax)

    def __reduce__(self) -> tuple[Any, ...]:
        # As a file does, so that a model pickles even where its potential is a function that does not.
        return type(self), (self._compiled,)

    def __repr__(self) -> str:
        return (
            f"Model({self.problem!r}, method={self.training.method!r}, range={self.range}, time={self.time}, "
            f"validation_error={self.training.validation_error!r})"
        )


def train(
    problem: Problem,
    *,
    range: ArrayLike,
    time: ArrayLike,
    method: Literal["auto", "expansion", "generator"] = "auto",
    parameters: Mapping[str, tuple[float, float]] | None = None,
    checkpoint: FilePath | None = None,
    resume: bool = False,
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Model:
    """Trains a propagator for all end points in `range` and times in `time`.

    range: (low, high), or one such pair per coordinate.
    time: (low, high), or one time.
    parameters: (low, high) for each name of the formula to train over; only an expansion takes any.
    checkpoint: a file that keeps the state of a long training; resume=True goes on from it.
    tolerance: the largest error of K over the peak of |K| at that time, by default 0.003.
    """
    if not isinstance(problem, Problem):
        raise TypeError(f"The first argument must be a pathsum.Problem, not {problem!r:.60}.")
    if resume and checkpoint is None:
        raise InputError("`resume` needs the `checkpoint` to go on from.")
    box = {
        "range": intervals("range", range),
        "time": interval("time", time if np.ndim(time) else np.repeat(time, 2)),
        "parameters": {name: interval(name, bounds) for name, bounds in (parameters or {}).items()},
    }
    with running(options, method=method) as settings:
        compiled = _core.train(problem._fields, box, path_bytes(checkpoint or ""), bool(resume), settings)
    model = Model(compiled, problem, options.get("seed", 0))
    return checked(model, [model.training], check)
