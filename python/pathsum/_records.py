"""The parts of a result. The compiled module builds these by name."""

import math
from dataclasses import dataclass

from . import _core
from ._arrays import Array


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number with its error bar. `imag` is None for a real potential; for a logarithm it is the phase."""

    value: float
    imag: float | None = None
    statistical: float = 0.0
    systematic: float = 0.0

    @property
    def error(self) -> float:
        """One standard deviation, all sources together."""
        return math.hypot(self.statistical, self.systematic)

    def __float__(self) -> float:
        if self.imag:
            raise TypeError("The estimate is complex; use complex(estimate) or estimate.value.")
        return self.value

    def __complex__(self) -> complex:
        return complex(self.value, self.imag or 0.0)

    def __repr__(self) -> str:
        if math.isfinite(abs(complex(self)) + self.error):
            return _core.with_error(self)
        return f"{self.value} +- {self.error}"


@dataclass(frozen=True, eq=False, repr=False)
class Density:
    """The normalised marginal density of one coordinate. `imag` is empty for a real potential."""

    x: Array
    value: Array
    imag: Array
    error: Array

    def __repr__(self) -> str:
        return f"Density({self.x.size} points)"


@dataclass(frozen=True)
class Observable:
    """The mean of a function of position."""

    formula: str
    mean: Estimate


@dataclass(frozen=True, eq=False)
class KernelPoint:
    """Where K(x_to, x_from; time) was evaluated."""

    x_from: Array
    x_to: Array
    time: float


@dataclass(frozen=True)
class Checkmark:
    """The generator's logarithm after some of its paths."""

    paths: float
    value: float
    error: float
