"""The child process that solves and installs a bundle with py-rattler.

A separate process has its own event loop, which a Jupyter kernel requires, and killing it also
stops py-rattler's threads. The request is a JSON argument; the events are lines on standard output.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import GatewayError
from rattler.package_streaming import download_bytes


class Reporter(rattler.InstallerReporter):
    def on_link_complete(self, index: int) -> None:
        os.write(1, b"linked\n")


async def wait_for_response(channel: str, config: rattler.Config, timeout: float) -> None:
    """Raise TimeoutError if the channel's server is silent, as behind a packet-dropping firewall.

    py-rattler's own timeout covers a whole transfer, so it would also abort a slow download.
    """
    url = f"{rattler.Channel(channel).base_url}notices.json"  # A small, optional file.
    client = rattler.Client.from_config(config, max_retries=0)
    try:
        async with asyncio.timeout(timeout):
            with suppress(Exception):  # The requests that follow report every other failure.
                await download_bytes(client, url)
    except TimeoutError:
        raise TimeoutError(f"no response within {timeout} s") from None


async def solve_specs(
    request: dict[str, Any], client: rattler.Client, index_directory: Path
) -> list[rattler.RepoDataRecord]:
    async def solve_with(source_config: rattler.SourceConfig) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(
            [request["channel"]],
            request["specs"],
            gateway=rattler.Gateway(index_directory, source_config, client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )

    try:
        return await solve_with(rattler.SourceConfig())
    except GatewayError as error:
        if "(403 " not in str(error):
            raise
    # Object stores answer 403 for an absent file, and only repodata.json is mandatory in a channel.
    return await solve_with(
        rattler.SourceConfig(zstd_enabled=False, bz2_enabled=False, sharded_enabled=False)
    )


async def install_packages(request: dict[str, Any]) -> None:
    prefix = Path(request["prefix"])
    download_directory = prefix.parent / "downloads"
    config = rattler.Config.load_from_default_locations("pixi")
    if not request["verify_tls"]:
        config.set("tls-no-verify", "true")
    await wait_for_response(request["channel"], config, request["response_timeout"])
    client = rattler.Client.from_config(config)
    records = await solve_specs(request, client, download_directory / "index")
    package_directory = download_directory / "packages"
    download_size = sum(
        record.size or 0
        for record in records
        if not (
            package_directory / f"{record.name.source}-{record.version}-{record.build}"
        ).is_dir()
    )
    total_size = sum(record.size or 0 for record in records)
    print("solved", len(records), download_size, total_size, flush=True)
    await rattler.install(
        records,
        prefix,
        cache_dir=package_directory,
        client=client,
        reporter=Reporter(),  # type: ignore[abstract]  # every hook is optional
    )


if __name__ == "__main__":
    exit_code = 0
    try:
        asyncio.run(install_packages(json.loads(sys.argv[1])))
    except Exception as error:  # py-rattler's errors share no base class
        print(f"{type(error).__name__}: {error}", flush=True)
        exit_code = 1
    # py-rattler's threads may still hold Python objects during interpreter finalization.
    os._exit(exit_code)
