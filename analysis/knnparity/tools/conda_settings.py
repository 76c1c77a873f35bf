"""Read the user's mirror, proxy and TLS settings from conda's and mamba's configuration files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from knnparity.errors import ToolError

_CHANNEL_NAME = "conda-forge"
_FILE_NAMES = (".condarc", "condarc", "condarc.d", ".mambarc")
# The values of ssl_verify that select the operating system's certificates, and name no path.
_DEFAULT_TRUST_VALUES = ("none", "", "true", "yes", "on", "1", "truststore", "<system>")
_TYPE_BY_KEY: dict[str, Any] = {
    "channel_alias": str,
    "channels": list[str],
    "custom_channels": dict[str, str],
    "custom_multichannels": dict[str, list[str]],
    "mirrored_channels": dict[str, list[str]],
    "proxy_servers": dict[str, str | Literal[False] | None],
    "ssl_verify": bool | str,
}


@dataclass(frozen=True)
class CondaSettings:
    channel: str
    """The URL of the conda-forge mirror, or the channel's name if none is configured."""
    verify_tls: bool
    variables: dict[str, str]
    """The environment variables that give py-rattler the proxies and the CA bundle."""


def load_conda_settings() -> CondaSettings:
    values = _merge_files()
    for key in ("channel_alias", "ssl_verify"):
        values[key] = os.environ.get(f"CONDA_{key.upper()}") or values.get(key)
    if channels := os.environ.get("CONDA_CHANNELS"):
        values["channels"] = channels.split(",")
    variables = {
        f"{scheme.upper()}_PROXY": os.path.expandvars(url)
        for scheme, url in values.get("proxy_servers", {}).items()
        if scheme in ("http", "https") and url
    }
    ssl_verify = str(values["ssl_verify"])
    verify_tls = ssl_verify.lower() not in ("false", "no", "off", "0")
    if verify_tls and ssl_verify.lower() not in _DEFAULT_TRUST_VALUES:
        ca_path = Path(os.path.expandvars(ssl_verify)).expanduser()
        if not ca_path.exists():
            raise ToolError(f"conda's ssl_verify setting names {ca_path}, which does not exist.")
        variables["SSL_CERT_DIR" if ca_path.is_dir() else "SSL_CERT_FILE"] = str(ca_path)
    channel = next(map(_resolve_url, _iter_channel_urls(values)), _CHANNEL_NAME)
    if channel != _CHANNEL_NAME and "://" not in channel:
        # py-rattler would take it for the name of a channel on the public server.
        raise ToolError("The mirror in .condarc must be an absolute path or start with https://.")
    return CondaSettings(channel, verify_tls, variables)


def _resolve_url(location: str) -> str:
    """Expand the variables in `location`, and convert an absolute path to a file URL."""
    location = os.path.expandvars(location.strip())
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's method raises for ~unknown
    return path.as_uri() if path.is_absolute() else location


def _iter_channel_urls(values: dict[str, Any]) -> Iterator[str]:
    """Yield the configured URLs of conda-forge, the most specific setting first."""
    for key in ("mirrored_channels", "custom_multichannels"):
        yield from values.get(key, {}).get(_CHANNEL_NAME) or []
    for channel in map(_resolve_url, values.get("channels", [])):
        # Artifactory and Nexus mirrors have names such as conda-forge-remote.
        if "://" in channel and _CHANNEL_NAME in channel.rstrip("/").rpartition("/")[2]:
            yield channel
    for base_url in (values.get("custom_channels", {}).get(_CHANNEL_NAME), values["channel_alias"]):
        if base_url:
            yield f"{base_url.rstrip('/')}/{_CHANNEL_NAME}"


def _merge_files() -> dict[str, Any]:
    """Merge as conda does: a later file's scalars and map keys win, and its list items go first."""
    merged: dict[str, Any] = {}
    for path in _iter_files():
        for key, value in _iter_settings(path):
            if isinstance(value, dict):
                merged[key] = merged.get(key, {}) | value
            elif isinstance(value, list):
                merged[key] = value + merged.get(key, [])
            else:
                merged[key] = value
    return merged


def _iter_settings(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each key of `_TYPE_BY_KEY` that the file sets, with its validated value."""
    import yaml
    from pydantic import TypeAdapter, ValidationError

    try:
        values = dict(yaml.safe_load(path.read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise ToolError(f"{path} is not a valid YAML mapping of conda settings.") from None
    for key, expected_type in _TYPE_BY_KEY.items():
        if values.get(key) is not None:
            try:
                yield key, TypeAdapter(expected_type).validate_python(values[key])
            except ValidationError as error:
                raise ToolError(f"{path}: {key} is invalid. {error.errors()[0]['msg']}.") from None


def _iter_files() -> Iterator[Path]:
    """Yield the files on conda's search path, in increasing precedence."""
    home = Path.home()
    directories = ["C:/ProgramData/conda"] if os.name == "nt" else ["/etc/conda", "/var/lib/conda"]
    templates: list[str | Path] = [
        *directories,
        *("$CONDA_ROOT", "$MAMBA_ROOT_PREFIX", "$XDG_CONFIG_HOME/conda"),
        *(home / ".config/conda", home / ".conda", home, "$CONDA_PREFIX"),
    ]
    if conda_program := os.environ.get("CONDA_EXE"):
        templates.insert(len(directories), Path(conda_program).parent.parent)
    paths = [Path(template, name) for template in templates for name in _FILE_NAMES]
    for template in [*paths, Path("$CONDARC"), Path("$MAMBARC")]:
        path = Path(os.path.expandvars(template))
        candidates = sorted(path.glob("*.y*ml")) if os.path.isdir(path) else [path]  # noqa: PTH112
        yield from (candidate for candidate in candidates if os.access(candidate, os.R_OK))
