"""Turn the installer's error text into advice, and remove credentials from it."""

import platform
import re

# py-rattler reports causes only as text. The first matching pattern gives the advice.
_ADVICE_BY_PATTERN = {
    r"no space left|not enough space|quota exceeded": "The disk is full. Free some space, or set "
    "KNNPARITY_CACHE to a directory on another disk.",
    r"permission denied|access is denied|read-only file|not a directory": "The directory is not "
    "writable. Set KNNPARITY_CACHE to one that is.",
    r"SolverError[\s\S]*__(glibc|osx|linux|win)\b": "The packages need a newer operating system.",
    r"SolverError": f"The channel has no build for {platform.system()} {platform.machine()}. If it "
    "is a mirror, it may be incomplete or out of date.",
    r"certificate|\btls\b": "The TLS connection failed. Set ssl_verify in .condarc to the path of "
    "your organisation's CA bundle.",
    r"\(407 |proxy auth": "The proxy refused access. Put your user name and password in its URL, "
    "under proxy_servers in .condarc.",
    r"tunnel error": "The proxy is unreachable, or blocks the channel. Check proxy_servers in "
    ".condarc, and HTTPS_PROXY.",
    r"\(40[13] ": "The server refused access. Put your user name and password, or your token, in "
    "the URL of the mirror in .condarc.",
    r"could not find subdir": "That URL is not a conda channel. Correct the mirror in .condarc.",
    r"\(404 |failed to fetch[\s\S]*\(os error 2\)": "The channel lists a file that it does not "
    "serve. Try again later, or set channel_alias in .condarc to another mirror.",
    r"HTTP status": "The server returned an error. Try again later.",
    r"error sending request|TimeoutError|network|connect": "The channel is unreachable. Check the "
    "network, or set channel_alias in .condarc to a mirror.",
    r"failed to (decode|parse|fetch)|hash mismatch|checksum|extract": "The server sent invalid "
    "data. Log in if the network has a captive portal, and try again.",
}
# URLs, paths and package file names, whose words say nothing about the cause.
_LOCATIONS = re.compile(r"\S*[/\\]\S*|\S+\.(conda|tar\.bz2)\b")


def find_advice(message: str) -> str:
    """Return the remedy for the error `message` as a line, or "" if its cause is unknown."""
    message = _LOCATIONS.sub("", message)
    for pattern, advice in _ADVICE_BY_PATTERN.items():
        if re.search(pattern, message, re.IGNORECASE):
            return f"{advice}\n"
    return ""


def redact_credentials(text: str) -> str:
    """Remove the user name, the password and the conda token from each URL in `text`."""
    return re.sub(r"(?<=://)(?!/)\S+@|(?<=/)t/[\w-]+/", "", text)
