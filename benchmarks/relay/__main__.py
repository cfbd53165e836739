"""python -m benchmarks.relay [RELAY:STREAMS ...]. 0 streams times the first token when idle."""

import argparse
import gc
import os
from functools import partial
from pathlib import Path

import numpy as np
import uvloop

from benchmarks import servers
from benchmarks.relay import relays
from benchmarks.relay.clients import Address, chat_completion
from benchmarks.relay.load import (
    LONG_OPENING,
    SHORT_OPENING,
    Ask,
    idle_first_token_ms,
    prepare_for_load,
    under_load,
)

MAX_STREAMS = 2_000
USUAL = (
    "v1:0 api:0 page:0 named-page:0 byte-copy:300 openai-client:300 "
    "v1:300 api:300 v1:500 api:500 v1:1000 api:1000 page:200"
)


async def report_idle(ask: Ask, provider: Address) -> str:
    direct = await idle_first_token_ms(partial(chat_completion, provider), LONG_OPENING)
    long, short = [await idle_first_token_ms(ask, each) - direct for each in (LONG_OPENING, SHORT_OPENING)]
    return f'first token {long:+.1f} ms after "{LONG_OPENING}", {short:+.1f} ms after "{SHORT_OPENING}"'


async def report_load(ask: Ask, server: servers.Running, provider: Address, streams: int) -> str:
    figures = await under_load(ask, server, provider, streams)
    peak, seconds = figures.peak, figures.peak.ended - figures.peak.began
    spreads = ", ".join(
        "{} {:.0f}/{:.0f}".format(name, *np.percentile(time_ms, [50, 99]))
        for name, time_ms in figures.milliseconds.items()
        if time_ms.size
    )
    return (
        f"{figures.whole} whole, {peak.streams} at once, {peak.chunks / seconds:,.0f} chunks/s, "
        f"{peak.cpu_seconds / peak.chunks * 1e6:.0f} us/chunk, {peak.cpu_seconds / seconds:.0%} CPU, "
        f"{figures.memory_mb:.0f} MB; p50/p99 ms: {spreads}"
    )


async def report(name: str, streams: int, provider: Address, peer: Path) -> str:
    async with relays.started(name, provider.port, peer) as (server, ask):
        return await (report_load(ask, server, provider, streams) if streams else report_idle(ask, provider))


def main() -> None:
    names = [*relays.BASELINES, *relays.ARENA_PATHS, *relays.OPEN_WEBUI_PATHS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=USUAL.split(), help=", ".join(names))
    parser.add_argument("--open-webui", type=Path, default="open-webui", metavar="PROGRAM")
    options = parser.parse_args()
    runs = [run.partition(":")[::2] for run in options.runs]
    if not all(name in names and count.isdecimal() and int(count) <= MAX_STREAMS for name, count in runs):
        parser.error(f"Each run is RELAY:STREAMS, with at most {MAX_STREAMS} streams.")
    prepare_for_load()
    with servers.module("benchmarks.relay.upstream", "{port}") as upstream:
        for name, count in runs:
            line = uvloop.run(report(name, int(count), Address(upstream.port), options.open_webui))
            print(f"{name}:{count}  {line} (load {os.getloadavg()[0]:.1f})", flush=True)
            gc.collect()


if __name__ == "__main__":
    main()
