"""Networks fitted to tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, FilePath, Numbers, path_bytes, real_array
from ._errors import InputError
from ._options import BasicOptions, running
from ._result import Result, checked, make_results

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _rows(name: str, values: ArrayLike) -> Array:
    array = real_array(name, values)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have one row per example, not shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def _names(given: Sequence[str] | None, default: list[str], what: str) -> list[str]:
    if given is not None and len(given) != len(default):
        raise InputError(f"There are {len(default)} {what} columns and {len(given)} names for them.")
    return default if given is None else list(given)


class Regressor:
    """A fitted network, from `fit` or `load`. Any number of threads may ask at once.

    training: the status, `train_rmse`, `test_rmse` and `loss_history` of the fit.
    options: the settings of the network.
    """

    def __init__(self, compiled: _core.Regressor) -> None:
        self._compiled = compiled
        self.input_names = compiled.input_names()
        self.output_names = compiled.output_names()
        self.options = compiled.options()
        self.parameter_count = compiled.parameter_count()
        self.training: Result = make_results([compiled.training()], {}, {})[0]

    def predict(self, inputs: ArrayLike, **options: Unpack[BasicOptions]) -> Numbers:
        """From (n, inputs) to (n, outputs), or to (n,) for one output; complex if the fit was."""
        rows = _rows("inputs", inputs)
        if rows.shape[1] != len(self.input_names):
            raise InputError(f"The network takes shape (n, {len(self.input_names)}), not {np.shape(inputs)}.")
        with running(options, BasicOptions) as settings:
            found = self._compiled.predict(rows, settings).reshape(len(rows), len(self.output_names))
        outputs = found.view(np.complex128) if self.options["complex"] else found
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def save(self, path: FilePath) -> None:
        """Writes the file that `load` and the command line's --model and --potential-model read."""
        self._compiled.save(path_bytes(path))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the loss of the fit. Needs matplotlib."""
        return self.training.plot(ax)

    def __repr__(self) -> str:
        return (
            f"Regressor({self.options['network']}, {', '.join(self.input_names)} -> "
            f"{', '.join(self.output_names)}, {self.parameter_count} parameters, "
            f"test_rmse={self.training.test_rmse!r})"
        )


def fit(
    inputs: ArrayLike,
    outputs: ArrayLike,
    *,
    network: Literal["feynmann", "mlp"] | None = None,
    surface: bool = False,
    width: int | None = None,
    depth: int | None = None,
    num_paths: int | None = None,
    action_width: int | None = None,
    phase_scale: float | None = None,
    fixed_gates: bool = False,
    steps: int | None = None,
    trend_degree: int | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    check: bool = True,
    **options: Unpack[BasicOptions],
) -> Regressor:
    """Fits a network to examples, one per row. The outputs may be complex.

    surface: the one output is a potential energy, so that the network can be a Problem's potential.
    steps: the most optimiser steps to take.
    trend_degree: of the polynomial that a surface has beside its network; None takes the best.
    input_names, output_names: the columns that the command line's `predict` reads and writes; a complex
        output takes two.
    The other settings are those of the command line's `fit`, and None takes its default.
    """
    x = _rows("inputs", inputs)
    is_complex = np.iscomplexobj(outputs)
    y = _rows("outputs", np.real(np.asarray(outputs)))
    columns = [f"y{k + 1}" for k in range(y.shape[1])]
    if is_complex:
        y = np.ascontiguousarray(outputs, dtype=np.complex128).reshape(y.shape).view(np.float64)
        columns = [f"{name}_{part}" for name in columns for part in ("real", "imag")]
    if len(x) != len(y):
        raise InputError(f"There are {len(x)} rows of inputs and {len(y)} of outputs.")
    samples = {
        "inputs": x,
        "outputs": y,
        "input_names": _names(input_names, [f"x{k + 1}" for k in range(x.shape[1])], "input"),
        "output_names": _names(output_names, columns, "output"),
    }
    shape = {
        "network": network,
        "complex": bool(is_complex),
        "surface": bool(surface),
        "width": width,
        "depth": depth,
        "num_paths": num_paths,
        "action_width": action_width,
        "phase_scale": phase_scale,
        "fixed_gates": bool(fixed_gates),
        "steps": steps,
        "trend_degree": trend_degree,
    }
    with running(options, BasicOptions) as settings:
        regressor = Regressor(_core.fit(samples, shape, settings))
    return checked(regressor, [regressor.training], check)


def predict(model: Regressor, inputs: ArrayLike, **options: Unpack[BasicOptions]) -> Numbers:
    """`model.predict(inputs)`, under the command line's name."""
    return model.predict(inputs, **options)
