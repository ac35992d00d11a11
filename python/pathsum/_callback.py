"""A Python function as a potential."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from ._arrays import Array, real_array
from ._errors import InputError

Function: TypeAlias = Callable[[Array], ArrayLike]


@dataclass(frozen=True)
class _Checked:
    """Gives the user's function rows of points, and checks what comes back."""

    function: Function
    dimensions: int
    is_gradient: bool

    def __call__(self, flat: Array) -> Array:
        points = flat.reshape(-1, self.dimensions)
        name = "gradient" if self.is_gradient else "potential"
        wanted = points.shape if self.is_gradient else points.shape[:1]
        found = real_array(f"The values of the {name}", self.function(points))
        # In one dimension x**2 is (n, 1) and a gradient may be (n,): there is only one way to read them.
        if found.shape != wanted and not (
            found.shape[:1] == wanted[:1] and found.size == flat.size == wanted[0]
        ):
            raise InputError(
                f"Given points of shape {points.shape}, the {name} must return shape {wanted}, "
                f"not {found.shape}."
            )
        return found


@dataclass(frozen=True)
class Callback:
    """What binding/run.cpp reads."""

    dimensions: int
    value: _Checked
    gradient: _Checked | None


def unsaved_function(points: Array) -> Array:
    """Stands in for the user's function in a model or result that was saved or pickled."""
    raise InputError("This needs the potential, which was a function and was not saved or pickled.")


def make_callback(function: Function, dimensions: int | None, gradient: Function | None) -> Callback:
    if dimensions is None or dimensions != int(dimensions) or not 1 <= dimensions < 2**31:
        raise InputError("A function as the potential needs `dimensions`, a positive whole number.")
    if gradient is not None and not callable(gradient):
        raise InputError(f"gradient must be a function, not {gradient!r:.60}.")
    d = int(dimensions)
    return Callback(
        d, _Checked(function, d, False), None if gradient is None else _Checked(gradient, d, True)
    )
