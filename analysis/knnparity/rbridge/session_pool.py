"""The R sessions that `verify_in_r` shares: one per bundle. Each exits when this process does."""

import os
import threading
from typing import Any

from knnparity.rbridge.session import RError, RSession
from knnparity.tools import bundles

_EXTRA_PACKAGES = {
    bundles.R_PACKAGES: ("caret", "e1071", "caTools", "FNN", "pROC"),
    bundles.R_KKNN: ("kknn",),
}
_DATA_PACKAGES = ("ISLR", "MASS", "mlbench")
# Text sorts as in an English locale, which is the order that `rcompat` reproduces.
_SET_COLLATION = 'function() { if (capabilities("ICU")) icuSetCollate(locale = "en_US"); NULL }'

# The key includes the process id, since a forked process must not use its parent's pipes.
_sessions: dict[tuple[int, str], RSession] = {}
_lock = threading.Lock()


def call_shared_session(package: str, function: str, *arguments: Any) -> Any:
    """Run `RSession.call` in a session that has the R package `package`, starting it if needed."""
    bundle = next((key for key, names in _EXTRA_PACKAGES.items() if package in names), bundles.R)
    bundle = bundles.select_installed_superset(
        bundles.R_PACKAGES if package in _DATA_PACKAGES else bundle
    )
    key = os.getpid(), bundle.key
    with _lock:
        if key not in _sessions:
            session = RSession(bundle, _EXTRA_PACKAGES.get(bundle, ()))
            session.call(_SET_COLLATION)
            _sessions[key] = session
        try:
            return _sessions[key].call(function, *arguments)
        except RError:
            raise
        except BaseException:
            # Discard the session: the next call would read this request's pending reply.
            _sessions.pop(key).close()
            raise
