"""Installation from a mirror that conda's settings name, and the causes of its failures."""

import asyncio
import json
import socket
import tarfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import rattler

from knnparity.errors import ToolError
from knnparity.tools import bundles, install
from knnparity.tools.conda_settings import load_conda_settings
from knnparity.tools.diagnosis import find_advice

BUNDLE = install.Bundle("tool", "a tool", ("tool",), manual_instructions="build it.")


@pytest.fixture(autouse=True)
def condarc(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "KNNPARITY_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("CONDARC", "CONDA_CHANNEL_ALIAS", "CONDA_CHANNELS", "CONDA_PREFIX", "CONDA_EXE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tmp_path / ".condarc"


@contextmanager
def serve_as_mirror(handler, condarc):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        condarc.write_text(f"channel_alias: http://127.0.0.1:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def mirror(tmp_path, condarc):
    """A loopback mirror that holds one package, configured as the channel alias."""
    noarch = tmp_path / "mirror/conda-forge/noarch"
    noarch.mkdir(parents=True)
    record = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = {"info/index.json": json.dumps(record), "info/files": "tool.txt", "tool.txt": "content"}
    with tarfile.open(noarch / "tool-1-0.tar.bz2", "w:bz2") as archive:
        for name, text in files.items():
            (tmp_path / "member").write_text(text)
            archive.add(tmp_path / "member", name)
    (noarch / "repodata.json").write_text(json.dumps({"packages": {"tool-1-0.tar.bz2": record}}))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with serve_as_mirror(handler, condarc):
        yield


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: file:///mirror/",
        "channel_alias: file:///other\ncustom_channels: {conda-forge: 'file:///mirror'}",
        "channels: [defaults, 'file:///mirror/conda-forge']\ncustom_channels:",
        "mirrored_channels: {conda-forge: ['file:///mirror/conda-forge']}",
    ],
)
def test_each_mirror_setting_gives_the_channel(condarc, text):
    condarc.write_text(text)
    assert load_conda_settings().channel == "file:///mirror/conda-forge"


def test_variables_override_files(condarc, tmp_path, monkeypatch):
    condarc.write_text("channel_alias: file:///a\nproxy_servers: {https: 'http://127.0.0.1:1'}")
    (tmp_path / "site.yml").write_text(f"channel_alias: file:///b\nssl_verify: {condarc}")
    monkeypatch.setenv("CONDARC", str(tmp_path / "site.yml"))
    settings = load_conda_settings()
    assert (settings.channel, settings.verify_tls) == ("file:///b/conda-forge", True)
    assert settings.variables == {
        "HTTPS_PROXY": "http://127.0.0.1:1",
        "SSL_CERT_FILE": str(condarc),
    }
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "file:///c")
    assert load_conda_settings().channel == "file:///c/conda-forge"


def test_a_mirror_may_have_a_longer_name(condarc):
    condarc.write_text("channels: ['file:///conda-forge/bioconda', 'file:///conda-forge-remote/']")
    assert load_conda_settings().channel == "file:///conda-forge-remote/"


@pytest.mark.parametrize(
    "text",
    [
        "channels: [",
        "conda-forge",
        "channels: file:///mirror/conda-forge",
        "channel_alias: [file:///mirror]",
        "proxy_servers: []",
        "mirrored_channels: {conda-forge: 'file:///mirror/conda-forge'}",
    ],
)
def test_an_invalid_file_is_named(condarc, text):
    condarc.write_text(text)
    with pytest.raises(ToolError, match=r"\.condarc"):
        load_conda_settings()


@pytest.mark.parametrize("value", ["true", "false", "truststore", "'False'"])
def test_ssl_verify_keywords_are_not_paths(condarc, value):
    condarc.write_text(f"ssl_verify: {value}")
    settings = load_conda_settings()
    assert (settings.verify_tls, settings.variables) == (value.startswith("t"), {})


def test_a_missing_ca_bundle_is_named(condarc):
    condarc.write_text("ssl_verify: ~/absent.pem")
    with pytest.raises(ToolError, match=r"absent\.pem"):
        load_conda_settings()


@pytest.mark.slow
def test_install_from_a_mirror_inside_an_event_loop(mirror):
    async def install_bundle():
        return BUNDLE.ensure_installed()

    assert (asyncio.run(install_bundle()) / "tool.txt").read_text() == "content"


@pytest.mark.slow
def test_install_from_a_directory_named_by_its_path(mirror, condarc, tmp_path):
    directory = (tmp_path / "mirror").rename(tmp_path / "shared drive")
    condarc.write_text(json.dumps({"channels": ["defaults", str(directory / "conda-forge")]}))
    assert load_conda_settings().channel == (directory / "conda-forge").as_uri()
    assert (BUNDLE.ensure_installed() / "tool.txt").exists()


def test_a_mirror_without_a_scheme_is_an_error(condarc):
    condarc.write_text("channel_alias: 127.0.0.1:1/mirror")
    with pytest.raises(ToolError, match=r"\.condarc"):
        load_conda_settings()


@pytest.mark.slow
def test_install_from_a_server_that_answers_403_for_absent_files(mirror, condarc, tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def send_error(self, *_):
            super().send_error(403)

    subdirectory = tmp_path / "mirror/conda-forge" / str(rattler.Subdir.current())
    subdirectory.mkdir()
    (subdirectory / "repodata.json").write_text("{}")
    with serve_as_mirror(partial(Handler, directory=tmp_path / "mirror"), condarc):
        assert (BUNDLE.ensure_installed() / "tool.txt").exists()


@pytest.mark.slow
def test_a_silent_server_times_out(condarc, monkeypatch):
    monkeypatch.setattr(install, "_RESPONSE_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        condarc.write_text(f"channel_alias: http://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(install.InstallError, match="unreachable"):
            BUNDLE.ensure_installed()


@pytest.mark.slow
@pytest.mark.parametrize(("content", "expected_cause"), [(None, "not serve"), ("", "invalid data")])
def test_a_missing_or_damaged_package_is_the_stated_cause(
    mirror, condarc, tmp_path, content, expected_cause
):
    condarc.write_text(f"channel_alias: {(tmp_path / 'mirror').as_uri()}")
    package = tmp_path / "mirror/conda-forge/noarch/tool-1-0.tar.bz2"
    package.unlink()
    if content is not None:
        package.write_text(content)
    with pytest.raises(install.InstallError, match=expected_cause):
        BUNDLE.ensure_installed()


@pytest.mark.parametrize(
    ("message", "expected_cause"),
    [
        ("error sending request\ntunnel error: proxy authorization required", "proxy refused"),
        ("tunnel error: failed to create underlying connection", "proxy is unreachable"),
        ("SolverError: tool would require\n__glibc >=9.0", "newer operating system"),
        ("SolverError: No candidates were found for ca-certificates", "no build for"),
        ("failed to decode zstd shard from 'http://127.0.0.1/tls/network'", "invalid data"),
        ("failed to fetch ca-certificates-1-0.conda\n(404 Not Found)", "not serve"),
    ],
)
def test_advice_follows_the_cause_and_ignores_names(message, expected_cause):
    assert expected_cause in find_advice(message)


def test_r_is_not_installed_beside_its_superset():
    assert bundles.select_installed_superset(bundles.R) is bundles.R
    bundles.R_PACKAGES.prefix.mkdir()
    (bundles.R_PACKAGES.prefix / "knnparity-installed").touch()
    assert bundles.select_installed_superset(bundles.R) is bundles.R_PACKAGES
    assert bundles.select_installed_superset(bundles.R_KKNN) is bundles.R_KKNN


@pytest.mark.slow
def test_a_missing_build_is_the_stated_cause(mirror):
    with pytest.raises(install.InstallError, match=r"http://127\.0\.0\.1.*\n.*no build for"):
        install.Bundle("other", "a tool", ("other",), manual_instructions="").ensure_installed()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "expected_cause"),
    [(401, "refused access"), (404, "not a conda channel"), (200, "invalid data")],
)
def test_a_server_that_answers_is_not_called_unreachable(condarc, status, expected_cause):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>Log in</html>")

    with serve_as_mirror(Handler, condarc), pytest.raises(ToolError, match=expected_cause):
        BUNDLE.ensure_installed()


@pytest.mark.slow
def test_an_unreachable_mirror_is_the_stated_cause_without_its_password(condarc):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        condarc.write_text(f"channel_alias: http://me:secret@127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(install.InstallError, match="unreachable") as caught:
            BUNDLE.ensure_installed()
    assert "secret" not in str(caught.value)


@pytest.mark.slow
def test_an_interrupted_install_leaves_no_process(mirror, monkeypatch):
    earlier_children, children = set(psutil.Process().children(recursive=True)), []

    def raise_interrupt(*_):
        children.extend(set(psutil.Process().children(recursive=True)) - earlier_children)
        raise KeyboardInterrupt

    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    monkeypatch.setattr(install, "track_progress", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        BUNDLE.ensure_installed()
    deadline = time.monotonic() + 30
    while any(map(is_running, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert children
    assert not BUNDLE.is_installed
