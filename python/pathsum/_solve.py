"""The questions that can be asked of a problem."""

import operator
from collections.abc import Mapping, Sequence
from typing import Literal, Unpack, overload

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, broadcast_points, real_array
from ._errors import InputError
from ._model import Model, changes
from ._options import Method, OneMethod, RunOptions, running
from ._problem import Problem
from ._result import Paths, Result, Results, checked, make_results


def _require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"The first argument must be a pathsum.Problem, not {problem!r:.60}.")


def _formulas(observables: str | Sequence[str]) -> list[str]:
    return [observables] if isinstance(observables, str) else list(observables)


def _shaped(results: list[Result], shape: tuple[int, ...], method: Method) -> Result | Results:
    if method == "all":
        return Results(results)
    return Results(results, shape) if shape else results[0]


def kernel(
    problem: Problem | Model,
    x_from: ArrayLike,
    x_to: ArrayLike,
    time: ArrayLike,
    *,
    method: Method = "auto",
    mass: ArrayLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Result | Results:
    """The propagator <x_to| exp(-time H / hbar) |x_from>, in the fields `log_kernel` and `kernel`.

    The end points and times broadcast; in several dimensions the end points' last axis is the coordinate.
    One point gives a Result; several, or method="all", give Results. A Model answers from its training,
    where `mass` and `parameters` may differ from the problem's. See RunOptions for the other keywords.
    """
    if not isinstance(problem, Model):
        _require_problem(problem)
        if mass is not None or parameters is not None:
            raise InputError("`mass` and `parameters` here are for a Model; give a Problem its own.")
    start, end, times = broadcast_points(x_from, x_to, time, problem.dimensions)
    with running(options, method=method) as settings:
        if isinstance(problem, Model):
            changed = changes(mass, parameters)
            found = problem._compiled.kernel(start, end, times, changed, settings)
            asked = {**problem.problem._fields, **changed}
            asked["parameters"] = {**problem.problem.parameters, **(parameters or {})}
        else:
            asked = problem._fields
            found = _core.kernel(asked, start, end, times, settings)
    results = make_results(found, asked, options)
    return checked(_shaped(results, times.shape, method), results, check)


@overload
def thermo(
    problem: Problem,
    beta: float | None = None,
    *,
    temperature: float | None = None,
    method: OneMethod = "auto",
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Result: ...
@overload
def thermo(
    problem: Problem,
    beta: Sequence[float] | Array | None = None,
    *,
    temperature: Sequence[float] | Array | None = None,
    method: Method = "auto",
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Results: ...
@overload
def thermo(
    problem: Problem,
    beta: float | None = None,
    *,
    temperature: float | None = None,
    method: Literal["all"],
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Results: ...
def thermo(
    problem: Problem,
    beta: ArrayLike | None = None,
    *,
    temperature: ArrayLike | None = None,
    method: Method = "auto",
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Result | Results:
    """ln Z, free energy, energy, entropy, heat capacity, density and the means of `observables`.

    Give `beta` or `temperature`. A number gives a Result; a list, or method="all", gives Results.
    An unreliable run raises UnreliableError unless check=False. See RunOptions for the other keywords.
    """
    _require_problem(problem)
    if beta is not None and temperature is None:
        betas = real_array("beta", beta)
    elif temperature is not None and beta is None:
        temperatures = real_array("temperature", temperature)
        betas = _core.betas_of(problem._fields, temperatures).reshape(temperatures.shape)
    else:
        raise InputError("thermo needs exactly one of `beta` and `temperature`.")
    with running(options, method=method, observables=_formulas(observables)) as settings:
        results = make_results(_core.thermo(problem._fields, betas, settings), problem._fields, options)
    return checked(_shaped(results, betas.shape, method), results, check)


@overload
def ground(
    problem: Problem,
    *,
    method: OneMethod = "auto",
    levels: int | None = None,
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Result: ...
@overload
def ground(
    problem: Problem,
    *,
    method: Literal["all"],
    levels: int | None = None,
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Results: ...
def ground(
    problem: Problem,
    *,
    method: Method = "auto",
    levels: int | None = None,
    observables: str | Sequence[str] = (),
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Result | Results:
    """The ground state's `energy`, density and means; from the grid also `gap` and the lowest `levels`.

    An unreliable run raises UnreliableError unless check=False. See RunOptions for the other keywords.
    """
    _require_problem(problem)
    with running(options, method=method, levels=levels, observables=_formulas(observables)) as settings:
        results = make_results(_core.ground(problem._fields, settings), problem._fields, options)
    return checked(_shaped(results, (), method), results, check)


def paths(
    problem: Problem,
    x_from: ArrayLike,
    x_to: ArrayLike,
    time: float,
    count: int = 100,
    *,
    check: bool = True,
    **options: Unpack[RunOptions],
) -> Paths:
    """Draws `count` weighted paths between two ends. See RunOptions for the keywords."""
    _require_problem(problem)
    start, end, times = broadcast_points(x_from, x_to, time, problem.dimensions)
    if times.size != 1:
        raise InputError(f"paths takes one pair of ends and one time, not {times.size}.")
    if not 1 <= operator.index(count) < 2**63:
        raise InputError(f"count must be positive and below 2^63, not {count}.")
    point = {"x_from": start, "x_to": end, "time": times.item()}
    with running(options) as settings:
        found = _core.paths(problem._fields, point, count, settings)
    (result,) = make_results([found["result"]], problem._fields, options)
    log_weights = found["log_weights"]
    drawn = Paths(
        times=found["times"],
        positions=found["positions"].reshape(log_weights.size, found["times"].size, found["dimensions"]),
        log_weights=log_weights,
        phases=found["phases"],
        result=result,
    )
    return checked(drawn, [result], check)
