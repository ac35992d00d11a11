"""Saved files of either kind."""

from . import _core
from ._arrays import FilePath, path_bytes
from ._errors import InputError
from ._model import Model
from ._regressor import Regressor


def load(path: FilePath) -> Model | Regressor:
    """The Model that `train` saved, or the Regressor that `fit` saved, here or on the command line."""
    try:
        return Model(_core.Model.load(path_bytes(path)))
    except InputError as as_model:
        try:
            return Regressor(_core.Regressor.load(path_bytes(path)))
        except InputError as as_network:
            if str(as_model) == str(as_network):
                raise as_model from None
            raise InputError(f"As a model: {as_model} As a fitted network: {as_network}") from None
