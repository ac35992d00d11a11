"""Euclidean path integrals with true error bars.

>>> import pathsum
>>> problem = pathsum.Problem("0.05*x^4 - x^2", mass=1.0)
>>> log_z = pathsum.thermo(problem, beta=3).log_z
>>> log_z.value, log_z.error  # doctest: +SKIP
"""

from . import _core
from ._errors import InputError, PathsumWarning, UnreliableError
from ._estimator import FeynmaNN
from ._load import load
from ._model import Model, train
from ._options import RunOptions
from ._problem import Problem
from ._records import Checkmark, Density, Estimate, KernelPoint, Observable
from ._regressor import Regressor, fit, predict
from ._result import Paths, Result, Results
from ._solve import ground, kernel, paths, thermo
from ._table import read_table

__version__ = _core.version()

__all__ = [
    "Checkmark",
    "Density",
    "Estimate",
    "FeynmaNN",
    "InputError",
    "KernelPoint",
    "Model",
    "Observable",
    "Paths",
    "PathsumWarning",
    "Problem",
    "Regressor",
    "Result",
    "Results",
    "RunOptions",
    "UnreliableError",
    "fit",
    "ground",
    "kernel",
    "load",
    "paths",
    "predict",
    "read_table",
    "thermo",
    "train",
]
