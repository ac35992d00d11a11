"""FeynmaNN as a scikit-learn regressor. It works without scikit-learn installed."""

import warnings
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Numbers
from ._errors import InputError, PathsumWarning
from ._regressor import Regressor, fit


@dataclass(eq=False, kw_only=True)
class FeynmaNN:
    """A network whose blocks sum complex paths, for scikit-learn's pipelines and cross-validation.

    The settings are those of `pathsum.fit`, where None takes the default. After `fit`, `regressor_` is
    the fitted Regressor. An unreliable fit warns, as scikit-learn's own do, and does not raise.
    """

    width: int | None = None
    depth: int | None = None
    num_paths: int | None = None
    action_width: int | None = None
    phase_scale: float | None = None
    fixed_gates: bool = False
    surface: bool = False
    steps: int | None = None
    trend_degree: int | None = None
    seed: int = 0
    threads: int | None = None
    max_seconds: float | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - self.get_params().keys():
            raise InputError(f"FeynmaNN has no setting {name!r}; it has {', '.join(self.get_params())}.")
        vars(self).update(params)
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """X is (n, features); y is (n,) or (n, outputs), real or complex."""
        self.regressor_ = fit(X, y, network="feynmann", check=False, progress=False, **self.get_params())
        self.n_features_in_ = len(self.regressor_.input_names)
        self._output_shape = np.shape(y)[1:]
        for text in self.regressor_.training.warnings:
            warnings.warn(text, PathsumWarning, stacklevel=2)
        return self

    def _fitted(self) -> Regressor:
        if not hasattr(self, "regressor_"):
            raise InputError("This FeynmaNN is not fitted yet; call `fit` first.")
        return self.regressor_

    def predict(self, X: ArrayLike) -> Numbers:
        found = self._fitted().predict(X, threads=self.threads, progress=False)
        return found.reshape(len(found), *self._output_shape)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R^2, averaged over the outputs."""
        predicted = self.predict(X)
        truth = np.reshape(y, predicted.shape)
        residual = np.mean(np.abs(truth - predicted) ** 2, axis=0)
        variance = np.var(truth, axis=0)
        is_constant = variance == 0
        unexplained = np.where(is_constant, residual != 0, residual / np.where(is_constant, 1, variance))
        return float(1 - np.mean(unexplained))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True),
            regressor_tags=RegressorTags(),
        )

    def __repr__(self) -> str:
        changed = [item.name for item in fields(self) if getattr(self, item.name) != item.default]
        return f"FeynmaNN({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"
