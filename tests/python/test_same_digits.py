"""One seed gives the same digits through the command line, C++ and Python."""

import json
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pathsum

ROOT = Path(__file__).resolve().parents[2]
WELL = "0.05*x^4 - x^2"
JOB = ["thermo", "--potential", WELL, "--beta", "3", "--method", "generator", "--tolerance", "3e-3"]


def timeless(results):
    if isinstance(results, str):
        results = json.loads(results)["results"]
    return [{key: value for key, value in result.items() if key != "seconds"} for result in results]


def test_the_main_job(cli_results, run_cpp, tmp_path):
    expected = timeless(cli_results(*JOB, "--seed", 7))
    assert timeless(run_cpp((ROOT / "tests/consumer/main.cpp").read_text(), tmp_path)) == expected
    for command in ([ROOT / "tests/consumer/main.py"], ["-m", "pathsum", *JOB, "--seed", "7", "--json"]):
        assert timeless(subprocess.check_output([sys.executable, *command], text=True)) == expected
    assert timeless(cli_results(*JOB, "--seed", 8)) != expected


def test_kernel_with_every_setting_of_the_problem(cli_results):
    problem = pathsum.Problem("a*x^4 + y^2", parameters={"a": 0.5 + 0.1j}, mass=[1, 2], hbar=0.9)
    found = pathsum.kernel(problem, [0, 1], 0.5, 1, method="generator", tolerance=0.01, slices=16, seed=3)
    asked = "--set a=0.5+0.1*i --mass 1,2 --hbar 0.9 --from 0,1 --to 0.5 --time 1 --method generator"
    how = "--tolerance 0.01 --slices 16 --seed 3"
    (expected,) = cli_results("kernel", "--potential", problem.potential, *asked.split(), *how.split())
    assert found.log_kernel.value == expected["log_kernel"]["value"]
    assert found.log_kernel.imag == expected["log_kernel"]["imag"]
    assert timeless(found.to_json()) == timeless([expected])


def test_ground_with_levels_and_observables(cli_results):
    found = pathsum.ground(pathsum.Problem(WELL), levels=4, observables="x^2")
    expected = cli_results("ground", "--potential", WELL, "--levels", 4, "--observable", "x^2")
    assert timeless(found.to_json()) == timeless(expected)


def test_the_command_keeps_its_exit_status():
    done = subprocess.run([sys.executable, "-m", "pathsum", *JOB[:2], "x^", *JOB[3:]], capture_output=True)
    assert done.returncode == 2
    assert done.stderr.startswith(b"pathsum: ")


def test_python_has_every_field_of_the_cpp_result():
    header = (ROOT / "include/pathsum/result.hpp").read_text()
    members = re.findall(r"^  \S+ (\w+)(?: = .*?)?;", header[header.index("struct Result {") :], re.MULTILINE)
    assert {field.name for field in fields(pathsum.Result)} - {"_asked"} == set(members)
