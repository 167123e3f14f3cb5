"""`fsevo check FILE`: run the contract tests on every plugin that a file registers."""

from argparse import ArgumentParser

from fsevo import registry
from fsevo.core.errors import InputError
lazy from fsevo.checks import find_failures


def main(argv: list[str]) -> int:
    parser = ArgumentParser("fsevo check", description="Test plugins' contracts.")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a Python file with plugins")
    files = parser.parse_args(argv).files
    plugins = [plugin for file in files for plugin in registry.load_file(file)]
    if not plugins:
        raise InputError(
            f"No plugin is registered in {', '.join(files)}. "
            'Put @fsevo.register("kind", "name") above its class.'
        )
    exit_code = 0
    for kind, name in plugins:
        failures = find_failures(kind, name)
        print(f"{kind} {name}: {'FAILED' if failures else 'ok'}", *failures, sep="\n  - ")
        exit_code |= bool(failures)
    return exit_code
