import inspect
import subprocess
import sys
from pathlib import Path

from fsevo import EvolutionarySelector

DOCS = Path(__file__).parents[1] / "docs"


def test_reference_page_matches_generator_output():
    generated = subprocess.check_output([sys.executable, DOCS / "reference.py"], text=True)
    assert (DOCS / "reference.md").read_text() == generated, (
        "Run: python docs/reference.py > docs/reference.md"
    )
    for name in inspect.signature(EvolutionarySelector).parameters:
        assert f"`{name}=" in generated, f"The selector's docstring omits {name}"
