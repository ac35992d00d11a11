"""Plots, through matplotlib if it is installed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ._errors import InputError
from ._records import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._result import Paths, Result


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots()[1]


def _question(result: Result) -> dict[str, float]:
    """The numbers that say where a result was asked for."""
    if result.point is None:
        return {} if result.temperature is None else {"temperature": result.temperature}
    ends = {"x_to": result.point.x_to, "x_from": result.point.x_from}
    numbers = {
        name if end.size == 1 else f"{name}[{k}]": float(x)
        for name, end in ends.items()
        for k, x in enumerate(end)
    }
    return {**numbers, "time": result.point.time}


def _densities(found: Sequence[Result], ax: Axes) -> None:
    for result in found:
        for k, density in enumerate(result.density, start=1):
            label = result.method if len(result.density) == 1 else f"{result.method}, x{k}"
            (line,) = ax.plot(density.x, density.value, label=label)
            low, high = density.value - density.error, density.value + density.error
            ax.fill_between(density.x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
            if density.imag.size:
                ax.plot(density.x, density.imag, "--", color=line.get_color(), label=f"{label}, imaginary")
    ax.set(xlabel="position", ylabel="density")


def _estimates(found: Sequence[Result], name: str, varying: list[str], ax: Axes) -> None:
    """Against the first number that varies, with a curve for each method and value of the others."""
    curves: dict[str, list[tuple[float, Estimate]]] = {}
    for index, result in enumerate(found):
        estimate, question = getattr(result, name, None), _question(result)
        if isinstance(estimate, Estimate):
            label = ", ".join([result.method, *(f"{key} = {question[key]:g}" for key in varying[1:])])
            curves.setdefault(label, []).append((question[varying[0]] if varying else index, estimate))
    if not curves:
        raise InputError(f"These results have no estimate called {name!r}.")
    for label, points in curves.items():
        x, estimates = zip(*sorted(points, key=lambda point: point[0]), strict=True)
        errors = [estimate.error for estimate in estimates]
        ax.errorbar(x, [estimate.value for estimate in estimates], errors, fmt=".-", label=label)
        if estimates[0].imag is not None:
            ax.errorbar(
                x, [estimate.imag for estimate in estimates], errors, fmt=".--", label=f"{label}, imaginary"
            )
    ax.set(xlabel=varying[0] if varying else "result", ylabel=name)


def results(found: Sequence[Result], name: str | None, ax: Axes | None) -> Axes:
    if not found:
        raise InputError("There are no results to plot.")
    ax = _axes(ax)
    questions = [_question(result) for result in found]
    varying = [key for key in questions[0] if len({question[key] for question in questions}) > 1]
    if name is None and found[0].loss_history.size and found[0].point is None and not found[0].density:
        ax.plot(found[0].loss_history)
        ax.set(xlabel="step", ylabel="loss", yscale="log" if found[0].loss_history.min() > 0 else "linear")
    elif name is None and not varying and any(result.density for result in found):
        _densities(found, ax)
    else:
        of_kernel = "kernel" if all(result.kernel for result in found) else "log_kernel"
        _estimates(found, name or (of_kernel if found[0].point else "energy"), varying, ax)
    if 1 < len(ax.get_legend_handles_labels()[1]) <= 12:
        ax.legend()
    return ax


def paths(drawn: Paths, coordinate: int, ax: Axes | None) -> Axes:
    ax = _axes(ax)
    weights = np.nan_to_num(np.exp(drawn.log_weights - drawn.log_weights.max()))
    for path, weight in zip(drawn.positions[:500, :, coordinate], weights, strict=False):
        ax.plot(drawn.times, path, color="C0", linewidth=0.7, alpha=0.05 + 0.55 * weight)
    ax.set(xlabel="time", ylabel="x" if drawn.positions.shape[2] == 1 else f"x{coordinate + 1}")
    return ax
