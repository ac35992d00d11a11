"""What Python users expect: errors, progress, Ctrl-C, threads, pickling, processes, reprs and plots."""

import multiprocessing
import pickle
import subprocess
import sys

import pathsum
import pytest

WELL = pathsum.Problem("0.05*x^4 - x^2")
QUICK = {"method": "generator", "tolerance": 0.01}
# Far more than can be done in max_seconds, which only keeps a failing test from hanging.
ENDLESS = {"method": "generator", "tolerance": 1e-5, "max_seconds": 60}


def test_an_unreliable_run_raises_with_its_result():
    stopped = {**ENDLESS, "max_seconds": 0.05}
    with pytest.raises(pathsum.UnreliableError, match="`max_seconds`") as raised:
        pathsum.thermo(WELL, 3, **stopped)
    assert pickle.loads(pickle.dumps(raised.value)).result.status == "unreliable"
    assert pathsum.thermo(WELL, 3, check=False, **stopped).status == "unreliable"


def test_a_metastable_result_warns():
    with pytest.warns(pathsum.PathsumWarning):
        assert pathsum.ground(pathsum.Problem("0.5*x^2 - 0.02*x^3")).status == "metastable"


def test_progress_goes_to_a_function_or_a_bar(capsys):
    seen = []
    pathsum.thermo(WELL, 3, progress=lambda *state: seen.append(state), **QUICK)
    assert seen and all(stage and 0 <= fraction <= 1 for stage, fraction in seen)
    pathsum.thermo(WELL, 3, **QUICK)
    assert capsys.readouterr().err == ""
    pathsum.thermo(WELL, 3, progress=True, **QUICK)
    assert "%" in capsys.readouterr().err


def test_an_exception_in_progress_passes_through():
    with pytest.raises(ZeroDivisionError):
        pathsum.thermo(WELL, 3, progress=lambda stage, fraction: 1 / 0, **ENDLESS)


def test_ctrl_c_stops_a_run_which_holds_no_gil():
    """The run would outlast the timeout, and the timer can only signal if the run lets go of the GIL."""
    script = """
import signal, threading, pathsum
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
pathsum.thermo(pathsum.Problem("0.05*x^4 - x^2"), 3, method="generator", tolerance=1e-5)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.stderr.rstrip().endswith("KeyboardInterrupt")


def test_results_pickle_even_where_the_potential_does_not():
    found = pathsum.thermo(pathsum.Problem(lambda x: x**2, dimensions=1), [1, 2])
    assert pickle.loads(pickle.dumps(found)).to_json() == found.to_json()
    assert "<html" in found.to_html()  # which draws the potential


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_multiprocessing_after_threads_have_run(start):
    expected = pathsum.thermo(WELL, 3, **QUICK)
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply_async(pathsum.thermo, (WELL, 3), QUICK).get(60).log_z == expected.log_z
        with pytest.raises(pathsum.InputError):
            pool.apply_async(pathsum.thermo, (WELL, -1)).get(60)


def test_reprs_and_formats():
    assert (
        repr(pathsum.Problem("x^2", mass=2, domain=(0, 1))) == "Problem('x^2', mass=2.0, domain=[(0.0, 1.0)])"
    )
    assert repr(pathsum.Estimate(1.23456, statistical=0.003, systematic=0.004)) == "1.2346 +- 0.0050"
    result = pathsum.thermo(WELL, 3, method="grid")
    assert repr(result).startswith(f"Result(method='grid', status='ok', beta=3.0, log_z={result.log_z!r}")
    assert "ln Z" in str(result)
    assert "log_z" in result.to_csv()
    assert "<html" in result.to_html()


def test_plots_show_the_results():
    found = pathsum.thermo(WELL, [2, 1])
    assert found[0].plot().lines[0].get_ydata().tolist() == found[0].density[0].value.tolist()
    curve = found.plot("entropy")
    assert curve.get_xlabel() == "temperature"
    assert list(curve.lines[0].get_ydata()) == list(found.values("entropy"))
    assert pathsum.kernel(WELL, 0, 1, [1, 2]).plot().get_xlabel() == "time"
