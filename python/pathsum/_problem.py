"""The Hamiltonian."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, FilePath, intervals, path_bytes, real_array, real_list
from ._callback import Function, make_callback, unsaved_function
from ._errors import InputError
from ._estimator import FeynmaNN
from ._regressor import Regressor
from ._table import read_table

Potential: TypeAlias = str | tuple[ArrayLike, ArrayLike] | Regressor | FeynmaNN | Function

_MAX_FORMULA_BYTES = 4 << 20


def _curve(potential: Any) -> dict[str, Array]:
    if not isinstance(potential, tuple | list) or len(potential) != 2:
        raise InputError(
            "The potential must be a formula, a pair of arrays (x, V), a function or a network from `fit`, "
            f"not {potential!r:.60}."
        )
    x, value = real_list("x", potential[0]), real_list("V", potential[1])
    if x.size != value.size:
        raise InputError(f"The curve has {x.size} values of x and {value.size} of V.")
    return {"x": x.copy(), "value": value.copy()}


class Problem:
    """H = sum_i p_i^2 / 2 m_i + V(x). A problem does not change once it is made.

    potential: one of
        a formula, such as "0.05*x^4 - x^2";
        a pair of arrays (x, V), which a spline joins;
        a network from `fit(..., surface=True)`, or a fitted `FeynmaNN(surface=True)`;
        a function from an (n, dimensions) array of points to an (n,) array of real energies.
    parameters: values for the names in a formula (the command line's --set).
    mass: one per coordinate, or one for all.
    domain: hard walls, as (low, high) or one such pair per coordinate.
    units: "ENERGY" or "ENERGY,LENGTH,MASS", such as "eV,angstrom,u".
    dimensions: how many coordinates a function takes.
    gradient: a function's gradient, (n, dimensions) in and out. Without it, differences are used.
    """

    def __init__(
        self,
        potential: Potential,
        *,
        parameters: Mapping[str, complex] | None = None,
        mass: ArrayLike = 1.0,
        hbar: float = 1.0,
        domain: ArrayLike | None = None,
        units: str = "",
        dimensions: int | None = None,
        gradient: Function | None = None,
    ) -> None:
        if isinstance(potential, FeynmaNN):
            potential = potential._fitted()
        self._potential = potential
        self._fields: dict[str, Any] = {
            "parameters": dict(parameters or {}),
            "mass": real_list("mass", mass).copy(),
            "hbar": real_array("hbar", hbar).item(),
            "domain": [] if domain is None else intervals("domain", domain),
            "units": units,
        }
        if callable(potential):
            self._fields["callback"] = make_callback(potential, dimensions, gradient)
        elif dimensions is not None or gradient is not None:
            raise InputError("`dimensions` and `gradient` go only with a function as the potential.")
        elif isinstance(potential, str):
            self._fields["potential"] = potential
        elif isinstance(potential, Regressor):
            self._fields["surface"] = potential._compiled
        else:
            self._fields["table"] = _curve(potential)

    @classmethod
    def from_file(cls, path: FilePath, **settings: Any) -> Self:
        """With the formula that a file holds (--potential-file); `settings` are those of Problem."""
        return cls(_core.read_text(path_bytes(path), _MAX_FORMULA_BYTES), **settings)

    @classmethod
    def from_table(cls, path: FilePath, columns: Sequence[str | int] | str = (1, 2), **settings: Any) -> Self:
        """With the curve in two columns of a table (--table); `settings` are those of Problem."""
        return cls(tuple(read_table(path, columns).T), **settings)

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        potential = fields["potential"]
        if fields["table"]:
            potential = fields["table"]["x"], fields["table"]["value"]
        elif fields["surface"]:
            potential = Regressor(fields["surface"])
        elif fields["callback"]:
            potential = unsaved_function
        return cls(
            potential,
            dimensions=fields["callback"],
            parameters={name: z if z.imag else z.real for name, z in fields["parameters"].items()},
            mass=fields["mass"],
            hbar=fields["hbar"],
            domain=[(wall["low"], wall["high"]) for wall in fields["domain"]] or None,
            units=fields["units"],
        )

    @property
    def potential(self) -> Potential:
        return self._potential

    @property
    def parameters(self) -> dict[str, complex]:
        return dict(self._fields["parameters"])

    @property
    def mass(self) -> Array:
        return np.array(self._fields["mass"])

    @property
    def hbar(self) -> float:
        return float(self._fields["hbar"])

    @property
    def domain(self) -> list[tuple[float, float]]:
        return [(wall["low"], wall["high"]) for wall in self._fields["domain"]]

    @property
    def units(self) -> str:
        return str(self._fields["units"])

    @cached_property
    def dimensions(self) -> int:
        """How many coordinates there are."""
        return _core.dimensions(self._fields)

    def __repr__(self) -> str:
        if "table" in self._fields:
            parts = [f"<curve of {self._fields['table']['x'].size} points>"]
        else:
            text = repr(self.potential)
            parts = [text if len(text) <= 120 else text[:117] + "..."]
        mass = self.mass.tolist()
        settings: list[tuple[str, object, object]] = [
            ("parameters", self.parameters, {}),
            ("mass", mass[0] if len(mass) == 1 else mass, 1.0),
            ("hbar", self.hbar, 1.0),
            ("domain", self.domain, []),
            ("units", self.units, ""),
        ]
        parts += [f"{name}={value!r}" for name, value, default in settings if value != default]
        if "callback" in self._fields:
            parts.append(f"dimensions={self._fields['callback'].dimensions}")
        return f"Problem({', '.join(parts)})"
