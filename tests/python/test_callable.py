"""A Python function as the potential."""

import threading

import numpy as np
import pathsum
import pytest

FORMULA = pathsum.Problem("0.5*x^2 + y^4 + 0.3*x*y")


def surface(points):
    x, y = points.T
    return 0.5 * x * x + (y * y) ** 2 + 0.3 * x * y


def gradient(points):
    x, y = points.T
    return np.array([x + 0.3 * y, 4 * y * y * y + 0.3 * x]).T  # not contiguous


@pytest.mark.parametrize("method", ["grid", "generator"])
@pytest.mark.parametrize("slope", [None, gradient])
def test_it_agrees_with_the_formula(method, slope):
    exact = pathsum.thermo(FORMULA, 2, method="grid").log_z
    problem = pathsum.Problem(surface, dimensions=2, gradient=slope)
    found = pathsum.thermo(problem, 2, method=method, tolerance=3e-3).log_z
    assert abs(found.value - exact.value) < 4 * (found.error + exact.error)


def test_it_is_called_on_the_calling_thread_only():
    callers = set()

    def recording(points):
        callers.add(threading.get_ident())
        return surface(points)

    pathsum.thermo(pathsum.Problem(recording, dimensions=2), 2, method="generator", tolerance=3e-3, threads=4)
    assert callers == {threading.get_ident()}


def test_one_dimension_may_keep_its_column():
    problem = pathsum.Problem(lambda x: 0.5 * x**2, dimensions=1, gradient=lambda x: x[:, 0])
    assert pathsum.ground(problem).energy.value == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_its_exception_passes_through_at_any_stage(share):
    error, calls, failing_call = KeyError("the user's own"), 0, None

    def failing(points):
        nonlocal calls
        calls += 1
        if calls == failing_call:
            raise error
        return surface(points)

    problem = pathsum.Problem(failing, dimensions=2)
    pathsum.thermo(problem, 2, method="generator", tolerance=0.01)
    calls, failing_call = 0, max(1, int(share * calls))
    with pytest.raises(KeyError) as raised:
        pathsum.thermo(problem, 2, method="generator", tolerance=0.01)
    assert raised.value is error


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"potential": surface}, "dimensions"),
        ({"potential": lambda x: x**2, "dimensions": 2}, "must return shape"),
        ({"potential": lambda x: None, "dimensions": 2}, "real numbers"),
        ({"potential": lambda x: surface(x) + 1j, "dimensions": 2}, "real numbers"),
        ({"potential": surface, "dimensions": 2, "gradient": surface}, "gradient must return"),
    ],
)
def test_a_wrong_function_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        pathsum.ground(pathsum.Problem(**settings))


def test_it_cannot_run_on_a_gpu():
    with pytest.raises(ValueError, match="Only a formula can run on a GPU"):
        pathsum.thermo(pathsum.Problem(surface, dimensions=2), 2, device="cuda")
