"""Fitted networks, on their own and in scikit-learn."""

import pickle

import numpy as np
import pathsum
import pytest
from sklearn.base import clone, is_regressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
SMALL = {"width": 8, "depth": 1, "steps": 300}


def test_cross_validation_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), pathsum.FeynmaNN(**SMALL))
    assert is_regressor(pipeline)
    assert cross_val_score(pipeline, X, Y, cv=2, error_score="raise").min() > 0.9


def test_settings():
    estimator = pathsum.FeynmaNN(width=8).set_params(num_paths=2)
    assert clone(estimator).get_params() == estimator.get_params()
    assert repr(estimator) == "FeynmaNN(width=8, num_paths=2)"
    with pytest.raises(ValueError, match="colour"):
        estimator.set_params(colour=1)
    with pytest.raises(ValueError, match="not fitted"):
        estimator.predict(X)


def test_complex_columns_keep_their_shape_and_pickle():
    wave = np.exp(1j * X[:, :1])
    estimator = pathsum.FeynmaNN(**SMALL).fit(X, wave)
    assert estimator.predict(X).shape == wave.shape
    assert estimator.score(X, wave) > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), estimator.predict(X))


def test_the_command_line_reads_a_saved_network(tmp_path, cli_results):
    network = pathsum.fit(
        X, Y, network="mlp", input_names=["a", "b"], output_names=["c"], check=False, **SMALL
    )
    saved, data, output = tmp_path / "net.json", tmp_path / "in.csv", tmp_path / "out.csv"
    network.save(saved)
    np.savetxt(data, X, delimiter=",", header="a,b", comments="")
    cli_results("predict", "--model", saved, "--data", data, "--output", output)
    assert pathsum.read_table(output, "c")[:, 0] == pytest.approx(pathsum.predict(pathsum.load(saved), X))
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        network.predict(X[:, :1])


def test_a_fitted_surface_is_a_potential():
    x = np.linspace(-5, 5, 300)
    estimator = pathsum.FeynmaNN(surface=True, trend_degree=2, **SMALL).fit(x, x**2 / 2)
    for network in (estimator, pathsum.fit(x, x**2 / 2, network="mlp", surface=True)):
        assert pathsum.ground(pathsum.Problem(network)).energy.value == pytest.approx(0.5, abs=0.01)
