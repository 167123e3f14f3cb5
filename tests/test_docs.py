"""The manual's examples run, and its relative links resolve."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def parse_page(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def list_examples(page):
    return [token for token in parse_page(page) if token.info in ("python", "bash")]


def convert_to_python(example):
    if example.info == "python":
        return example.content
    command = ["bash", "-e", "-o", "pipefail", "-c", example.content]
    return f"__import__('subprocess').run({command!r}, check=True)\n"


def list_links(page):
    inline = [child for token in parse_page(page) for child in token.children or []]
    return [link for token in inline if (link := token.attrGet("href") or token.attrGet("src"))]


def list_anchors(page):
    """Return the URL fragments that GitHub generates for the page's headings."""
    titles = [
        text.content for tag, text in pairwise(parse_page(page)) if tag.type == "heading_open"
    ]
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", list(filter(list_examples, PAGES)), ids=lambda page: page.name)
def test_page_examples_run_without_error(page, tmp_path, tmp_path_factory, request):
    source = "\n".join(map(convert_to_python, list_examples(page)))
    if re.search(r"FSEVO_DATA| data=\w", source):  # without FSEVO_DATA, this would download
        request.getfixturevalue("data_directory")
    script = tmp_path_factory.mktemp("script") / "examples.py"
    script.write_text(source, encoding="utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        check=True,
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in list_links(page):
        url = urlsplit(link)
        if not url.scheme:
            target = page.parent / unquote(url.path) if url.path else page
            assert target.exists(), link
            assert not url.fragment or unquote(url.fragment) in list_anchors(target), link
