import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def cli_path():
    return Path(os.environ.get("PATHSUM_CLI", ROOT / "build/release/pathsum")).resolve()


@pytest.fixture(scope="session")
def cli_results(cli_path):
    """Runs the command line and returns the results of its JSON."""

    def run(*arguments):
        done = subprocess.run([cli_path, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["results"]

    return run


@pytest.fixture(scope="session")
def run_cpp(cli_path):
    """Compiles a whole program against the build's library, runs it in `folder` and returns its output."""
    cache = (cli_path.parent / "CMakeCache.txt").read_text()
    cuda = re.findall(r"^CUDA_cudart_static_LIBRARY:FILEPATH=(/.*)", cache, re.MULTILINE)
    libraries = [cli_path.parent / "libpathsum.a", *cuda, "-lhwy", "-ltbb", "-lfmt", "-lopenblas", "-pthread"]

    def run(source, folder):
        program = folder / "example"
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{ROOT / 'include'}", "-o", program]
        subprocess.run([*compiler, "-xc++", "-", "-xnone", *libraries], input=source, text=True, check=True)
        return subprocess.run([program], cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout

    return run
