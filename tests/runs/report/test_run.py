import os
import re
import shutil
import subprocess
from base64 import b64decode
from html import escape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from fsevo import EvolutionarySelector, assess
from fsevo.runs.report import write_report

SPECIAL_NAMES = ["<b>bold</b>", "$x$", "${x}", r"$\frac{$", "{{ 7 * 7 }}", "基因"]

# The report's content security policy forbids scripts, so a parent page measures it in an iframe.
LAYOUT_PROBE = """<iframe src="report.html" width="1280" height="800"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const inView = id => page.getElementById(id).getBoundingClientRect().bottom <= 800;
  document.body.textContent = [
    "drawn", [...page.images].filter(image => image.naturalWidth > 0).length,
    "first screen", ["verdict", "columns", "score"].every(inView),
    "overflow", page.documentElement.scrollWidth > 1280,
  ].join(" ");
};
</script>"""


@pytest.fixture(scope="module")
def fitted_run():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.normal(size=(50, 46)), columns=[*SPECIAL_NAMES, *(f"g{i}" for i in range(40))]
    )
    y = np.where(X["$x$"] + X["${x}"] > 0, "<i>", "$a_$")
    selector = EvolutionarySelector(
        include=SPECIAL_NAMES, min_features=20, max_features=20, max_evaluations=120, filter="anova"
    ).set_params(random_state=0)
    return selector.fit(X, y), X, y, assess(selector, X, y, cv=3)


@pytest.fixture(scope="module")
def report_path(fitted_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "report.html"
    *arguments, assessment = fitted_run
    text = {"title": "<b>", "notes": ["<b>"], "settings": {"a": {"b": "<b>"}}, "command": "<b>"}
    write_report(path, *arguments, assessment=assessment, **text)
    return path


def extract_svg_texts(page):
    encoded_svgs = re.findall(r'base64,([^"]+)', page)
    return [set(ElementTree.fromstring(b64decode(svg)).itertext()) for svg in encoded_svgs]


def test_write_report_includes_scores_and_is_self_contained(fitted_run, report_path):
    page, assessment = report_path.read_text(encoding="utf-8"), fitted_run[-1]
    for score in (assessment.score, *assessment.interval, *assessment.baselines.values()):
        assert f"{score:.3f}" in page
    assert "a.b" in page and np.__version__ in page
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', page))


def test_write_report_escapes_user_text(report_path):
    page = report_path.read_text(encoding="utf-8")
    assert "<b>" not in page and "<i>" not in page
    assert all(f"<td>{escape(name)}</td>" in page for name in SPECIAL_NAMES)
    assert extract_svg_texts(page)[-1] >= {*SPECIAL_NAMES, "<i>", "$a_$"}


def test_write_report_marks_unfinished_and_unassessed_run(fitted_run, tmp_path):
    X = fitted_run[1].to_numpy()
    selector = EvolutionarySelector(max_evaluations=60, filter="anova").fit(X, X[:, 0])
    write_report(tmp_path / "report.html", selector, X, X[:, 0], finished=False)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "did not finish" in page and "Not measured" in page
    assert len(extract_svg_texts(page)) == 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_report_renders_all_plots_with_result_in_first_viewport(report_path, tmp_path):
    probe = report_path.with_name("probe.html")
    probe.write_text(LAYOUT_PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", probe.as_uri()]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "drawn 6 first screen true overflow false" in completed.stdout
