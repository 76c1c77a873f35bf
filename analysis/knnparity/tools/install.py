"""Install conda-forge packages into the user's cache, once."""

import hashlib
import json
import os
import re
import shutil
import stat
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from knnparity.console import print_message, track_progress
from knnparity.errors import ToolError
from knnparity.tools.conda_settings import load_conda_settings
from knnparity.tools.diagnosis import find_advice, redact_credentials
from knnparity.tools.lock import acquire_lock
from knnparity.tools.process import start_with_watchdog

_MARKER_FILE = "knnparity-installed"
_RESPONSE_TIMEOUT_SECONDS = 30
_UNPACKED_RATIO = 4


class InstallError(ToolError):
    """A tool is absent and could not be installed. Work that does not need it may continue."""


@dataclass(frozen=True)
class Bundle:
    """A set of conda packages that are installed into one prefix."""

    key: str
    title: str
    specs: tuple[str, ...]
    manual_instructions: str
    """Instructions for manual installation, shown if the automatic installation fails."""

    @property
    def prefix(self) -> Path:
        return get_tools_directory() / f"{self.key}-{_compute_short_hash(' '.join(self.specs))}"

    @property
    def is_installed(self) -> bool:
        return (self.prefix / _MARKER_FILE).exists()

    def ensure_installed(self) -> Path:
        """Install if necessary, and return the prefix. Safe to interrupt or call concurrently."""
        if not self.is_installed:
            try:
                self._install_under_lock()
            except (OSError, ToolError) as error:
                raise InstallError(
                    f"{self.title} could not be installed into {self.prefix.parent}:\n"
                    f"  {error}\n{find_advice(str(error))}"
                    f"To do without that installation, {self.manual_instructions}\n"
                    "`inspect`, `predict`, `run --study evaluate` and the Python functions "
                    "need no tools."
                ) from None
        return self.prefix

    def _install_under_lock(self) -> None:
        self.prefix.parent.mkdir(parents=True, exist_ok=True)
        waiting_message = "Waiting for another knnparity to finish installing tools..."
        with acquire_lock(self.prefix.parent / "install.lock", waiting_message):
            if not self.is_installed:
                # A prefix without the marker file is left over from an interrupted installation.
                shutil.rmtree(self.prefix, ignore_errors=True)
                self._download()
                (self.prefix / _MARKER_FILE).touch()

    def _download(self) -> None:
        settings = load_conda_settings()
        request = {
            "prefix": str(self.prefix),
            "specs": self.specs,
            "channel": settings.channel,
            "verify_tls": settings.verify_tls,
            "response_timeout": _RESPONSE_TIMEOUT_SECONDS,
        }
        channel = redact_credentials(settings.channel)
        print_message(f"Looking up {self.title} on {channel} ({' '.join(self.specs)})...")
        script = Path(__file__).with_name("download.py")
        command = [sys.executable, "-P", "-X", "utf8", str(script), json.dumps(request)]
        messages = []
        with ExitStack() as stack:
            process = start_with_watchdog(command, os.environ | settings.variables)
            stack.enter_context(process)
            assert process.stdout
            for line in process.stdout:
                match line.split():
                    case ["solved", package_count, download_size, total_size]:
                        print_message(
                            f"Installing {self.title} into {self.prefix}, once: {package_count} "
                            f"packages, {int(download_size) / 1e6:.0f} MB to download and about "
                            f"{_UNPACKED_RATIO * int(total_size) / 1e9:.1f} GB on disk."
                        )
                        advance = stack.enter_context(
                            track_progress(f"Installing {self.title}", int(package_count))
                        )
                    case ["linked"]:
                        advance()
                    case _:
                        messages.append(line)
            if exit_code := process.wait():
                output = redact_credentials("".join(messages).strip())[:1500]
                reason = output or f"The installer exited with status {exit_code}."
                raise ToolError(f"{reason}\nChannel: {channel}")


def _compute_short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def get_tools_directory() -> Path:
    cache_directory = Path(
        os.environ.get("KNNPARITY_CACHE") or user_cache_path("knnparity")
    ).absolute()
    if sys.platform == "win32" or re.fullmatch(r"[\w/.+@-]+", str(cache_directory)):
        return cache_directory
    # R's launch scripts fail if their path contains a space or a quote. /var/tmp survives reboots.
    temp_root = Path("/var/tmp") if Path("/var/tmp").is_dir() else Path(tempfile.gettempdir())
    directory = temp_root / f"knnparity-{os.getuid()}-{_compute_short_hash(str(cache_directory))}"
    if not directory.exists():
        print_message(
            f"R cannot run from {cache_directory}, whose path has spaces or special characters. "
            f"Installing tools into {directory} instead."
        )
        directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise ToolError(
            f"{directory} must be a directory that you own, with mode 0700, to run programs from. "
            "Set KNNPARITY_CACHE to a directory that you own and whose path has no spaces."
        )
    return directory
