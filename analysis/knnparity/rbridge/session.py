"""Start R in a child process, and call its functions."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from knnparity.console import print_message
from knnparity.errors import ToolError
from knnparity.tools import bundles
from knnparity.tools.install import Bundle
from knnparity.tools.process import NEW_PROCESS_GROUP

_VERSIONS = """function(extra_packages) {
  stopifnot("R 3.6 or later is needed" = getRversion() >= "3.6")
  for (name in c("class", "gmodels")) loadNamespace(name)
  for (name in extra_packages) find.package(name)
  list(R = format(getRversion()), class = packageDescription("class")$Version,
       gmodels = packageDescription("gmodels")$Version)
}"""
_TEMP_VARIABLES = ("TMPDIR", "TMP", "TEMP")


class RError(ToolError):
    """An R call raised an error. The `RSession` remains usable."""


@dataclass(frozen=True)
class RObject:
    """An argument of `RSession.call` with R attributes, such as `class` and `levels`."""

    value: Any
    attributes: dict[str, Any]


class RSession:
    """An R process that ignores the user's profile and locale.

    It uses the system R if that has class, gmodels and `extra_packages` and rpy2 can load it.
    Otherwise it uses the R of `bundle`, which is installed on first use.
    """

    versions: dict[str, str]
    _is_reply_pending: bool
    _start_arguments: tuple[Path, Path, dict[str, str]]

    def __init__(self, bundle: Bundle = bundles.R, extra_packages: Sequence[str] = ()) -> None:
        self._extra_packages = list(extra_packages)
        bundle = bundles.select_installed_superset(bundle)
        for python, r_directory in _iter_system_installations():
            try:
                self._start_child(python, r_directory, dict(os.environ))
                return
            except ToolError as error:
                reason = str(error).splitlines()[-1]
                if not bundle.is_installed:
                    print_message(f"The R in {r_directory} cannot be used: {reason}")
        prefix = bundle.ensure_installed()
        is_windows = os.name == "nt"
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("R_", "RPY2_", "LD_LIBRARY_PATH"))
        }
        # Ignore the user's R library: its packages were built for a different R installation.
        environment |= {"R_HOME": str(prefix / "lib" / "R"), "R_LIBS_USER": os.devnull}
        self._start_child(
            prefix / ("python.exe" if is_windows else "bin/python"),
            prefix / ("Library/bin" if is_windows else "bin"),
            environment,
        )

    def call(self, function: str, *arguments: Any) -> Any:
        """Call `function`, given as R source. Pass user data in `arguments`, never as source.

        A scalar or NumPy array becomes an R vector or matrix (None in a text array is NA), a list
        or dict an R list, and None NULL. An R vector comes back as a list, with NA as None (NaN
        among doubles), a matrix in column-major order, and an R list as a dict if it has names.
        """
        assert self._child.stdin
        assert self._child.stdout
        if self._is_reply_pending:
            # The last call was interrupted, and its reply must not answer this one.
            self.close()
            self._start_child(*self._start_arguments)
            return self.call(function, *arguments)
        try:
            self._is_reply_pending = True
            pickle.dump(
                (function, _encode_argument(list(arguments))), self._child.stdin, protocol=4
            )
            self._child.stdin.flush()
            succeeded, value = pickle.load(self._child.stdout)
            self._is_reply_pending = False
        except (EOFError, OSError, pickle.UnpicklingError):  # A broken pipe is EINVAL on Windows.
            self._is_reply_pending = False
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").splitlines()
            messages = [line for line in lines if not line.startswith((" ", "Traceback"))]
            raise ToolError("R stopped unexpectedly.\n" + "\n".join(messages)[-1500:]) from None
        if not succeeded:
            raise RError(value)
        return value

    def close(self) -> None:
        with suppress(OSError):
            self._child.communicate()
        self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_child(self, python: Path, r_directory: Path, environment: dict[str, str]) -> None:
        self._start_arguments = python, r_directory, dict(environment)
        self._is_reply_pending = False
        environment |= {
            "PATH": f"{r_directory}{os.pathsep}{environment.get('PATH', os.defpath)}",
            "R_PROFILE_USER": os.devnull,
            "R_ENVIRON_USER": os.devnull,
            "LC_ALL": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
            "LANGUAGE": "en",
        }
        # R's knn strides across the training matrix, which is a third faster in huge pages.
        environment.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
        if os.name == "posix" and any(" " in environment.get(name, "") for name in _TEMP_VARIABLES):
            # R cannot start if its temporary directory contains a space; use its default, /tmp.
            # On Windows it uses the short path instead, and its default is the Documents directory.
            for name in _TEMP_VARIABLES:
                environment.pop(name, None)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        isolation_flag = "-P" if python == Path(sys.executable) else "-I"
        self._child = subprocess.Popen(
            [python, isolation_flag, Path(__file__).with_name("child.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            **NEW_PROCESS_GROUP,
        )
        try:
            versions = self.call(_VERSIONS, self._extra_packages)
            self.versions = {name: text for name, [text] in versions.items()}
        except BaseException:
            self.close()
            raise


def _iter_system_installations() -> Iterator[tuple[Path, Path]]:
    """Yield (Python executable that may have rpy2, directory of the system R executable)."""
    r_home = os.environ.get("R_HOME") or _read_r_home_from_registry()
    r = shutil.which("R", path=str(Path(r_home) / "bin") if r_home else None)
    if r is None:
        return
    r_directory = Path(r).parent
    if (r_directory / "x64").is_dir():
        r_directory /= "x64"  # On Windows, R's packages load its DLLs from here, through PATH.
    if find_spec("rpy2"):
        yield Path(sys.executable), r_directory
    if sibling_python := shutil.which("python3", path=r_directory):
        yield Path(sibling_python), r_directory


def _read_r_home_from_registry() -> str | None:
    """Return the directory that R's Windows installer records; it does not add R to PATH."""
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError), winreg.OpenKey(hive, r"Software\R-core\R") as key:
                return str(winreg.QueryValueEx(key, "InstallPath")[0])
    return None


def _encode_argument(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, RObject):
        return _encode_argument(value.value), _encode_argument(value.attributes)
    if isinstance(value, dict):
        return {str(name): _encode_argument(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_encode_argument(item) for item in value]
    array = np.atleast_1d(value)
    if array.dtype.kind in "fiu":
        kind = "d" if array.dtype.kind == "f" else "i"
        return kind, array.astype(kind, copy=False).tobytes(order="F"), array.shape
    # An object array can hold NumPy scalars, which the child cannot unpickle without NumPy.
    items = [item.item() if isinstance(item, np.generic) else item for item in array.tolist()]
    is_logical = array.dtype.kind == "b" or any(isinstance(item, bool) for item in items)
    return "logical" if is_logical else "text", items, array.shape
