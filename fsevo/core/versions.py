"""The versions of Python and of packages in this process."""

import sys
from importlib.metadata import version


def get_versions(*packages: str) -> dict[str, str]:
    """Return Python's major and minor version, and each package's full version."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python} | {package: version(package) for package in packages}
