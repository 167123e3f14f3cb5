"""Renders self-contained HTML pages, with autoescaping."""

import warnings
from base64 import b64encode
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

# The browser renders the text, so any Unicode name displays. The salt makes the ids deterministic.
_SVG_RC_PARAMS: Any = {"svg.fonttype": "none", "svg.hashsalt": "fsevo"}


def embed_figure(figure: Figure, alt_text: str) -> Markup:
    """Return an <img> element with `figure` as an SVG data URI."""
    buffer = BytesIO()
    with rc_context(_SVG_RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    data = b64encode(buffer.getvalue()).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(alt_text, data)


_environment = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters["embed_figure"] = embed_figure


def render_template(template: str, **variables: Any) -> str:
    """Render Jinja2 source, which may extend "base.html" with a `title` and a `body` block."""
    return _environment.from_string(template).render(variables)
