"""Composes a run's configuration with Hydra: defaults, then config files, then overrides."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fsevo.core.errors import InputError
from fsevo.runs.choices import CONFIG_DIRECTORY, FILE_GROUPS, list_choices, make_choice_error
from fsevo.runs.formatting import format_value
from fsevo.runs.overrides import TEXT_KEY_DEPTHS, parse_sweep_overrides
from fsevo.runs.settings import NAMED_SECTIONS, get_default_settings, resolve_settings
from fsevo.runs.values import Overrides, load_plugin_files, to_absolute_path


@dataclass(frozen=True)
class RunConfig:
    overrides: dict[str, Any]  # without Hydra's keys
    settings: dict[str, Any]
    hydra_config: DictConfig  # the `hydra` node

    def get_hydra_value(self, key: str) -> Any:
        """Return the value of `hydra.KEY`, with its interpolations resolved."""
        with _translate_hydra_errors():
            return OmegaConf.select(self.hydra_config, key)

    def get_output_directory(self, section: str) -> Path:
        """Return `hydra.SECTION.dir`, where `section` is "run" or "sweep"."""
        return Path(to_absolute_path(self.get_hydra_value(f"{section}.dir")))

    def is_timestamped(self, section: str) -> bool:
        """Whether `hydra.SECTION.dir` contains the time, as it does by default."""
        return "${now:" in dict(self.hydra_config[section].items_ex(resolve=False))["dir"]


class Composer:
    """Turns overrides into run configurations. Each combination of config files is read once."""

    def __init__(self, config_dir: str | Path | None = None) -> None:
        self._directories = [CONFIG_DIRECTORY]
        if config_dir:
            if not Path(config_dir).is_dir():
                raise InputError(f"There is no directory {config_dir}. Check --config-dir.")
            self._directories.append(Path(config_dir).absolute())
        self._base_configs: dict[tuple[str, ...], DictConfig] = {}

    def compose_run(self, overrides: Overrides) -> RunConfig:
        load_plugin_files(overrides.get("plugins"))
        file_choices = {key: value for key, value in overrides.items() if _is_file_key(key)}
        own = {key: value for key, value in overrides.items() if not _is_hydra_key(key)}
        with _translate_hydra_errors():
            base_config = self._load_base_config(file_choices)
            config = copy.deepcopy(base_config)
            for key in sorted(overrides.keys() - file_choices.keys(), key=len):
                _apply_override(config, key, overrides[key])
            config.hydra.job.override_dirname = escape_interpolations(
                ",".join(f"{key}={format_value(own[key])}" for key in sorted(own))
            )
            base, composed = _to_dict(base_config, resolve=False), _to_dict(config, resolve=True)
        settings = resolve_settings(composed, base, own)
        experiment = file_choices.get("experiment")
        return RunConfig(own, {"experiment": experiment, **settings}, config.hydra)

    def compose_grid(self, arguments: Sequence[str]) -> list[RunConfig]:
        """Return a run for each combination of the values, the last key changing fastest."""
        axes = self._parse_axes(arguments)
        first = self.compose_run({key: values[0] for key, values in axes.items()})
        if first.get_hydra_value("runtime.choices")["hydra/sweeper"] != "basic":
            raise InputError("fsevo supports grid sweeps only. Leave hydra/sweeper at basic.")
        file_axes = first.get_hydra_value("sweeper.params") or {}
        axes = self._parse_axes([*(f"{key}={text}" for key, text in file_axes.items()), *arguments])
        points = product(*axes.values())
        return [self.compose_run(dict(zip(axes, point, strict=True))) for point in points]

    def _parse_axes(self, arguments: Sequence[str]) -> dict[str, list[Any]]:
        overrides = parse_sweep_overrides(arguments)
        for paths in overrides.get("plugins", []):  # type: ignore[union-attr]
            load_plugin_files(paths)
        axes = {}
        for key, values in overrides.items():
            if isinstance(values, Glob):
                values = values.filter(list_choices(key, self._directories))
            if not values:
                raise InputError(f"The sweep over {key} has no values.")
            if _is_hydra_key(key) and len(values) > 1:
                raise InputError(f"{key} can't be swept. Give it one value.")
            axes[key] = values
        return axes

    def _load_base_config(self, file_choices: Overrides) -> DictConfig:
        search_path = [f"file://{directory}" for directory in self._directories[1:]]
        arguments = tuple(
            f"{key}={_quote_value(value)}"
            for key, value in {"hydra.searchpath": search_path, **file_choices}.items()
            if value is not None
        )
        if arguments not in self._base_configs:
            _store_generated_nodes()
            with _initialize_hydra():
                config = hydra.compose("config", list(arguments), return_hydra_config=True)
            OmegaConf.set_struct(config, None)  # `resolve_settings` gives better messages
            if OmegaConf.select(config, "classifier._target_"):
                config.classifier.name = config.classifier.pop("_target_")
            self._base_configs[arguments] = config
        return self._base_configs[arguments]


def escape_interpolations(value: Any) -> Any:
    """Keep OmegaConf from resolving `${x}` in a string, or in a list of strings."""
    if isinstance(value, list):
        return [escape_interpolations(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


@contextmanager
def _initialize_hydra() -> Iterator[None]:
    """Point Hydra at conf/ within the block. The caller may be a Hydra application itself."""
    outer_hydra = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(CONFIG_DIRECTORY), "fsevo", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer_hydra


def _store_generated_nodes() -> None:
    store = ConfigStore.instance()
    store.store("generated", get_default_settings())
    for group in (*NAMED_SECTIONS, "data"):
        for name in list_choices(group):
            store.store(name, {"name": name}, group=group)


def _is_hydra_key(key: str) -> bool:
    return key.startswith(("hydra.", "hydra/"))


def _is_file_key(key: str) -> bool:
    """Whether `key` determines which config files are read."""
    return key in (*FILE_GROUPS, "data", "hydra.searchpath") or key.startswith("hydra/")


def _quote_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_quote_value, value))}]"
    return QuotedString(str(value), Quote.single).with_quotes()


def _apply_override(config: DictConfig, key: str, value: Any) -> None:
    if key in TEXT_KEY_DEPTHS and not _is_hydra_key(key):
        value = escape_interpolations(value)
    section, _, field = key.partition(".")
    if section in NAMED_SECTIONS and field in ("", "_target_"):
        key = f"{section}.name"
    OmegaConf.update(config, key, value, merge=False)


def _to_dict(config: DictConfig, resolve: bool) -> dict[str, Any]:
    """Return `config` as built-in containers, without its `hydra` node."""
    return {
        str(key): OmegaConf.to_container(value, resolve=resolve)
        if OmegaConf.is_config(value)
        else value
        for key, value in config.items_ex(resolve, [key for key in config if key != "hydra"])
    }


@contextmanager
def _translate_hydra_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).partition("/")
        if group == "hydra":
            group, _, name = str(error.missing_cfg_file).rpartition("/")
        raise make_choice_error(group, name, error.options or []) from None
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error) or str(error.__cause__)
        raise InputError(f"The settings can't be read: {' '.join(cause.split())}") from None
