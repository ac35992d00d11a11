"""Trained propagators."""

import pickle

import numpy as np
import pathsum
import pytest

PROBLEM = pathsum.Problem("0.5*x^2 + 0.1*x^4")
BOX = {"range": (-2, 2), "time": (0.8, 1.2)}


@pytest.fixture(scope="module", params=["expansion", "generator"])
def model(request):
    return pathsum.train(PROBLEM, method=request.param, tolerance=0.01, **BOX)


def test_kernel_broadcasts_and_agrees_with_the_grid(model):
    x, y = np.array([[-1], [0.5]]), np.array([0.0, 0.3, 1.0])
    exact = pathsum.kernel(PROBLEM, x, y, 1, method="grid").values("kernel")
    found = model.kernel(x, y, 1)
    assert found.dtype == float
    assert found == pytest.approx(exact, abs=0.03 * exact.max())
    assert isinstance(model.kernel(0, 0, 1), float)
    assert model.kernel([], [], 1).shape == (0,)
    with_bars = pathsum.kernel(model, x, y, 1)
    assert np.all(np.abs(with_bars.values("kernel") - exact) < 5 * with_bars.errors("kernel"))


def test_saving_and_pickling_keep_the_digits(model, tmp_path, cli_results):
    model.save(tmp_path / "model.json")
    for copy in (pathsum.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.kernel(0, 1, 1) == model.kernel(0, 1, 1)
        assert repr(copy) == repr(model)
    (asked,) = cli_results("kernel", "--model", tmp_path / "model.json", "--from", 0, "--to", 1, "--time", 1)
    assert asked["kernel"]["value"] == pathsum.kernel(model, 0, 1, 1).kernel.value


def test_outside_the_range_is_refused(model):
    assert (model.range, model.time) == ([(-2, 2)], (0.8, 1.2))
    with pytest.raises(ValueError, match="range"):
        model.kernel(0, [0, 3], 1)


def test_an_expansion_over_a_parameter():
    formula = "0.5*x^2 + g*x^4"
    model = pathsum.train(pathsum.Problem(formula), parameters={"g": (0.05, 0.2)}, tolerance=0.01, **BOX)
    exact = pathsum.kernel(pathsum.Problem(formula, parameters={"g": 0.18}), 1, 1.5, 1).kernel.value
    assert model.kernel(1, 1.5, 1, parameters={"g": 0.18}) == pytest.approx(exact, abs=0.005)
    assert model.oscillator_table(parameters={"g": 0.1}) != model.oscillator_table(parameters={"g": 0.2})


def test_a_complex_potential_gives_a_complex_array():
    problem = pathsum.Problem("0.5*x^2 + 0.3*i*x")
    model = pathsum.train(problem, method="generator", tolerance=0.01, **BOX)
    assert model.kernel(1, 1, 1) == pytest.approx(complex(pathsum.kernel(problem, 1, 1, 1).kernel), abs=0.01)


def test_an_expansion_outlives_the_function_it_was_trained_on():
    model = pathsum.train(pathsum.Problem(lambda x: x**2, dimensions=1), tolerance=0.02, **BOX)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.kernel(0, 1, 1) == model.kernel(0, 1, 1)
    with pytest.raises(ValueError, match="was a function"):
        pathsum.ground(copy.problem)


def test_a_foreign_file_is_refused(tmp_path):
    (tmp_path / "other.json").write_bytes(b"\xff\xfe not a model")
    with pytest.raises(ValueError, match="other.json"):
        pathsum.load(tmp_path / "other.json")
