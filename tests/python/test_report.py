import re
import shutil
import subprocess

import pytest

HOSTILE = "<b id=injected>well & co.txt"


@pytest.fixture(scope="module")
def page(tmp_path_factory, cli_results):
    folder = tmp_path_factory.mktemp("report")
    (folder / HOSTILE).write_text("x^4 - x^2  # </pre><script>document.title = 'run'</script>")
    path = folder / "report.html"
    question = ["thermo", "--beta", "1,2", "--method", "generator", "--tolerance", 0.01]
    cli_results(*question, "--potential-file", folder / HOSTILE, "--report", path)
    return path


def test_the_page_has_its_plots_and_needs_no_network(page):
    text = page.read_text()
    captions = re.findall(r"<figcaption>(.*?)<", text)
    assert {"Potential and density", "Sample paths", "The entropy against temperature"} <= set(captions)
    assert not re.search(r"\b(src|href)=|\bnan\b", text)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_users_text_as_text(page):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = ["chromium", *flags, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>pathsum report</title>" in dom
    assert "&lt;b id=injected&gt;well &amp; co.txt" in dom
    assert "<b " not in dom and "<script" not in dom
    assert dom.count("<svg") >= 6
