"""Arguments reach the library, and results come back in the shape of the question."""

import numpy as np
import pathsum
import pytest

OSCILLATOR = pathsum.Problem("0.5*x^2")


def mehler(x, y, time):
    exponent = ((x**2 + y**2) * np.cosh(time) - 2 * x * y) / (2 * np.sinh(time))
    return np.exp(-exponent) / np.sqrt(2 * np.pi * np.sinh(time))


def test_one_temperature_gives_a_result_and_a_list_gives_results():
    one = pathsum.thermo(OSCILLATOR, temperature=0.5, observables=["x^2"])
    assert one.beta == 2
    assert one.log_z.value == pytest.approx(-np.log(2 * np.sinh(1)))
    assert one.observables[0].mean.value == pytest.approx(0.5 / np.tanh(1))
    assert np.trapezoid(one.density[0].value, one.density[0].x) == pytest.approx(1, abs=1e-3)
    betas = np.array([1.0, 2.0, 3.0])
    several = pathsum.thermo(OSCILLATOR, betas)
    assert several.values("log_z") == pytest.approx(-np.log(2 * np.sinh(betas / 2)))
    assert several[1:].errors("log_z").tolist() == [several[1].log_z.error, several[2].log_z.error]


def test_all_methods_side_by_side():
    found = pathsum.thermo(OSCILLATOR, 1, method="all", tolerance=0.01, check=False)
    assert {"grid", "generator"} <= {result.method for result in found}


def test_kernel_broadcasts():
    x, y = np.array([[-1], [0], [1]]), np.array([0.25, 0.5], dtype=np.float32)
    assert pathsum.kernel(OSCILLATOR, x, y, 2).values("kernel") == pytest.approx(mehler(x, y, 2), rel=1e-3)


def test_the_last_axis_is_the_coordinate():
    problem = pathsum.Problem("0.5*x^2 + 0.5*y^2")
    found = pathsum.kernel(problem, [0, 1], [[0.5, 0], [1, 1]], [1, 2])
    exact = [mehler(0, 0.5, 1) * mehler(1, 0, 1), mehler(0, 1, 2) * mehler(1, 1, 2)]
    assert found.values("kernel") == pytest.approx(exact, rel=3e-3)
    assert pathsum.kernel(problem, 0, [0.5, 0], 1).point.x_to.tolist() == [0.5, 0]


def test_complex_potential():
    energy = pathsum.ground(pathsum.Problem("a*x^2", parameters={"a": 0.5 + 0.5j})).energy
    assert complex(energy) == pytest.approx(np.sqrt(1 + 1j) / 2, abs=1e-3)
    with pytest.raises(TypeError):
        float(energy)


def test_walls_and_units():
    assert pathsum.ground(pathsum.Problem("0.5*x^2", domain=(0, np.inf))).energy.value == pytest.approx(
        1.5, abs=2e-3
    )
    mode = pathsum.Problem("500*x^2", mass=1 / 1000, units="cm-1")
    assert pathsum.thermo(mode, temperature=300).beta == pytest.approx(1 / (0.6950348 * 300))


def test_potentials_from_arrays_and_files(tmp_path):
    x = np.linspace(-7, 7, 101)
    np.savetxt(tmp_path / "curve.csv", np.c_[x**2 / 2, x], delimiter=",", header="V,r", comments="")
    (tmp_path / "formula.txt").write_text("0.5*x^2\n")
    for problem in (
        pathsum.Problem((x, x**2 / 2), mass=4),
        pathsum.Problem.from_table(tmp_path / "curve.csv", ["r", "V"], mass=4),
        pathsum.Problem.from_file(tmp_path / "formula.txt", mass=4),
    ):
        assert pathsum.ground(problem).energy.value == pytest.approx(0.25, abs=1e-3)


def test_paths_run_between_their_ends():
    drawn = pathsum.paths(pathsum.Problem("0.5*x^2 + 0.5*y^2"), [0, 1], [2, 3], 1, count=400)
    assert drawn.positions.shape == (400, drawn.times.size, 2)
    assert np.allclose(drawn.positions[:, 0], [0, 1]) and np.allclose(drawn.positions[:, -1], [2, 3])
    assert np.exp(drawn.log_weights).mean() == pytest.approx(mehler(0, 2, 1) * mehler(1, 3, 1), rel=0.05)
    assert len(drawn.plot().lines) == 400
    assert drawn.to_csv().count("\n") == 1 + 400 * drawn.times.size


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pathsum.ground(pathsum.Problem("q*x^2")), "q"),
        (lambda: pathsum.ground(pathsum.Problem("q*x^2", parameters={"q": None})), "q can't be None"),
        (lambda: pathsum.Problem(3), "must be a formula"),
        (lambda: pathsum.Problem(([1, 2], [1])), "2 values of x"),
        (lambda: pathsum.Problem("x^2", mass=1j), "mass must be real"),
        (lambda: pathsum.Problem("x^2", domain=[1, 2, 3]), "domain"),
        (lambda: pathsum.Problem("x^2", dimensions=2), "only with a function"),
        (lambda: pathsum.Problem.from_file("no-such-file"), "no-such-file"),
        (lambda: pathsum.thermo(OSCILLATOR), "exactly one"),
        (lambda: pathsum.thermo(OSCILLATOR, -1), "beta"),
        (lambda: pathsum.thermo(OSCILLATOR, 1, method="guess"), "guess"),
        (lambda: pathsum.thermo(OSCILLATOR, 1, seed=-1), "seed"),
        (lambda: pathsum.thermo(OSCILLATOR, 1, slices=2.5), "slices"),
        (lambda: pathsum.kernel(OSCILLATOR, [1, 2], [1, 2, 3], 1), "broadcast"),
        (lambda: pathsum.kernel(pathsum.Problem("x^2 + y^2"), [1, 2, 3], 0, 1), "2 coordinate"),
        (lambda: pathsum.paths(OSCILLATOR, 0, 0, 1, count=-1), "count"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        call()
    assert isinstance(raised.value, pathsum.InputError)


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="tolerence"):
        pathsum.thermo(OSCILLATOR, 1, tolerence=0.1)
