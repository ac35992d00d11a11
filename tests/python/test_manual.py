"""Runs every example of README.md and docs/, page by page, in a folder with a copy of examples/.

Blocks fenced as python share one namespace; a cpp block is a whole program; in a console block the lines
that start with "$ " run in bash and must exit with status 0. Other blocks, such as sh, are not run.
"""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def examples(text):
    """The first line's number, the language and the code of each block that runs."""
    return [
        (text.count("\n", 0, block.start(3)) + 1, block[2], textwrap.dedent(block[3]))
        for block in BLOCK.finditer(text)
        if block[2] in ("python", "cpp", "console")
    ]


def commands(block):
    """A command goes on after a backslash, and to the end of a here-document. Other lines are output."""
    lines = iter(block.splitlines())
    for line in lines:
        if not line.startswith("$ "):
            continue
        command = [line[2:]]
        while command[-1].endswith("\\"):
            command.append(next(lines))
        document = re.search(r"(?<!<)<<\s*['\"]?(\w+)", line)
        while document and command[-1] != document[1]:
            command.append(next(lines))
        yield "\n".join(command)


def test_examples_are_told_from_other_text():
    page = "```sh\n$ no\n```\ntext\n```console\n$ a \\\n  b\noutput\n$ cat <<E\n$ c\nE\n```\n"
    ((line, language, code),) = examples(page)
    assert (line, language) == (6, "console")
    assert list(commands(code)) == ["a \\\n  b", "cat <<E\n$ c\nE"]


PAGES = [
    page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if examples(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, cli_path, run_cpp):
    if (ROOT / "examples").is_dir():
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".bin").mkdir()
    (tmp_path / ".bin/pathsum").symlink_to(cli_path)
    (tmp_path / "run").symlink_to(cli_path)
    monkeypatch.setenv("PATH", str(tmp_path / ".bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for line, language, code in examples(page.read_text()):
        if language == "python":
            exec(compile("\n" * (line - 1) + code, str(page), "exec"), namespace)
        elif language == "cpp":
            run_cpp(f'#line {line} "{page}"\n{code}', tmp_path)
        else:
            for command in commands(code):
                done = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
                assert done.returncode == 0, f"{page.name}:{line}: {command}\n{done.stderr.decode()}"
