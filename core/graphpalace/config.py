"""The settings in graphpalace.toml. An unknown key is an error, since a misspelt one would do nothing."""

import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from graphpalace.errors import InputError, shown

FILE_NAME = "graphpalace.toml"


def _number(default: float, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class EmbeddingConfig:
    model: str = ""
    base_url: str = ""
    api_key_variable: str = "OPENAI_API_KEY"
    wait_seconds: float = _number(3.0, 0, 3600)
    query_seconds: float = _number(3.0, 0.001, 3600)


@dataclass(frozen=True)
class StorageConfig:
    lock_timeout_seconds: float = _number(60.0, 0)
    cache_megabytes: int = _number(1024, 0)
    pool_size: int = _number(8, 1)
    connect_timeout_seconds: float = _number(10.0, 1, 86_400)


@dataclass(frozen=True)
class ContextConfig:
    max_tokens: int = _number(2000, 0)
    wake_up_tokens: int = _number(800, 0)
    recall_hits: int = _number(60, 1)
    min_similarity: float = _number(0.22, 0, 1)
    timezone: str = field(default="", metadata={"zone": True})
    turn_seconds: float = _number(10.0, 0)


@dataclass(frozen=True)
class RetentionConfig:
    message_days: float = _number(math.inf, 0.001)


@dataclass(frozen=True)
class RoomsConfig:
    file_messages: bool = True


@dataclass(frozen=True)
class TrailsConfig:
    cycle_hours: float = _number(24.0, 0.001, 87_600)


@dataclass(frozen=True)
class PluginsConfig:
    disabled: tuple[str, ...] = ()


@dataclass(frozen=True)
class TelemetryConfig:
    include_text: bool = False


@dataclass(frozen=True)
class Config:
    """A palace's settings, one attribute for each table of the file."""

    embedding: EmbeddingConfig = EmbeddingConfig()
    storage: StorageConfig = StorageConfig()
    context: ContextConfig = ContextConfig()
    rooms: RoomsConfig = RoomsConfig()
    trails: TrailsConfig = TrailsConfig()
    plugins: PluginsConfig = PluginsConfig()
    telemetry: TelemetryConfig = TelemetryConfig()
    retention: RetentionConfig = RetentionConfig()


ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str]


def load_config(source: ConfigSource | None, folder: Path | None) -> Config:
    """The settings given, or else those that GRAPHPALACE_CONFIG names, or else the file in the palace's folder."""
    if source is None:
        source = os.environ.get("GRAPHPALACE_CONFIG") or None
    if source is None and folder is not None and os.access(folder / FILE_NAME, os.F_OK):
        source = folder / FILE_NAME
    if source is None or isinstance(source, Config):
        return source or Config()
    if isinstance(source, str | os.PathLike):
        config: Config = _filled(Config(), _read(Path(source).expanduser()), os.fspath(source))
    else:
        config = _filled(Config(), source, "config")
    return config


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error


def _filled(defaults: Any, given: object, origin: str, prefix: str = "") -> Any:
    if not isinstance(given, Mapping):
        raise InputError(f"{origin}: {prefix[:-1] or 'it'} must be a table of settings, not {shown(given)}.")
    known = {setting.name: setting for setting in fields(defaults)}
    values = {}
    for key, value in given.items():
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            fix = f"Did you mean {prefix}{close[0]}?" if close else f"The keys here are {', '.join(known)}."
            raise InputError(f"{origin}: unknown key {shown(f'{prefix}{key}')}. {fix}")
        default = getattr(defaults, key)
        if is_dataclass(default):
            values[key] = _filled(default, value, origin, f"{prefix}{key}.")
        else:
            values[key] = _checked(value, default, known[key].metadata, f"{origin}: {prefix}{key}")
    return replace(defaults, **values)


def _checked(value: Any, default: object, rules: Mapping[str, Any], what: str) -> object:
    if isinstance(default, tuple):
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            return tuple(value)
        wanted = "a list of strings"
    elif "range" in rules:
        least, most = rules["range"]
        if type(value) in (int, type(default)) and least <= value <= most:
            return value
        wanted = "a whole number" if isinstance(default, int) else "a number"
        wanted += f", {least} or more" if most == math.inf else f" from {least} to {most}"
    elif "zone" in rules:
        with suppress(LookupError, OSError, ValueError):
            if isinstance(value, str) and (not value or ZoneInfo(value)):
                return value
        wanted = 'the IANA name of a time zone, such as "Europe/Oslo"'
    elif type(value) is type(default):
        return value
    else:
        wanted = "true or false" if isinstance(default, bool) else "a string"
    raise InputError(f"{what} must be {wanted}, not {shown(value)}.")
