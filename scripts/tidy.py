#!/usr/bin/env python3
"""Runs clang-tidy on the sources that build/release knows, or on those named.

Nearly all of clang-tidy's time goes into the headers of Eigen and the standard library, so sources
with the same flags are checked in batches that read those once.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BATCH_SIZE = 12
OWN_FILES = f"^{re.escape(str(ROOT))}/(benchmarks|cli|examples|include|python|src|tests)/"


def parsing_flags(command):
    """What decides how a source is read, without GCC's warnings and precompiled headers."""
    words = iter(shlex.split(command))
    flags = []
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-I", "-std=")):
            flags.append(word)
    # One instruction set shows all there is to see in a kernel.
    return (*flags, "-DHWY_COMPILE_ONLY_STATIC", "-w")


def batches(wanted):
    groups = defaultdict(list)
    for entry in json.loads((ROOT / "build/release/compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if (
            not re.match(OWN_FILES, str(source))
            or source.suffix == ".cu"
            or (wanted and source not in wanted)
        ):
            continue
        flags = parsing_flags(entry["command"])
        if re.search("foreach_target.h|lanes/kernel.hpp", source.read_text()):  # it includes itself
            yield flags, [source]
        else:
            groups[flags].append(source)
    for flags, sources in groups.items():
        sources.sort()
        for first in range(0, len(sources), BATCH_SIZE):
            yield flags, sources[first : first + BATCH_SIZE]


def run(command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def check(flags, sources):
    """Returns clang-tidy's complaints."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as batch:
        batch.writelines(f'#include "{source}"\n' for source in sources)
        batch.flush()
        if len(sources) > 1:
            trial = run(["clang++-19", "-fsyntax-only", "-ferror-limit=0", *flags, batch.name])
            if trial.returncode != 0:
                return "".join(check(flags, part) for part in split(sources, trial.stdout))
        unit = batch.name if len(sources) > 1 else sources[0]
        options = ["--quiet", f"--config-file={ROOT}/.clang-tidy", f"--header-filter={OWN_FILES}"]
        result = run(["clang-tidy-19", *options, unit, "--", *flags])
    return "" if result.returncode == 0 else result.stdout or f"clang-tidy failed on {sources}\n"


def split(sources, errors):
    """Parts sources whose private names clash; halves them if the errors don't tell which."""
    clashing = [s for s in sources if re.search(rf"^{re.escape(str(s))}:\d+:\d+: error", errors, re.M)]
    if not 0 < len(clashing) < len(sources):
        clashing = sources[len(sources) // 2 :]
    return [s for s in sources if s not in clashing], clashing


def main():
    work = sorted(batches({Path(name).resolve() for name in sys.argv[1:]}), key=lambda job: -len(job[1]))
    if not work:
        sys.exit("No such source is in build/release/compile_commands.json.")
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        complaints = "".join(pool.map(lambda job: check(*job), work))
    print(f"{complaints}clang-tidy read {sum(len(sources) for _, sources in work)} sources")
    sys.exit(1 if complaints else 0)


if __name__ == "__main__":
    main()
