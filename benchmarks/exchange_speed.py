"""Time and memory of import and export, on SQLite: python -m benchmarks.exchange_speed [VOTES ...]"""

import argparse
import asyncio
import random
import resource
import time
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from arena.exchange import export
from arena.settings import Settings, load_settings
from arena.workspace import open_workspace

MODELS = [f"model-{number}" for number in range(100)]


def write_votes(path: Path, count: int) -> None:
    rng = random.Random(1)
    with path.open("w") as file:
        file.write("model_a,model_b,winner,prompt_id,voter\n")
        for _ in range(count):
            a, b = rng.sample(MODELS, 2)
            winner = rng.choice(("model_a", "model_b", "tie"))
            file.write(f"{a},{b},{winner},{rng.randrange(1000)},{rng.randrange(100)}\n")


def settings_in(home: Path) -> Settings:
    return replace(load_settings(environment={"ARENA_HOME": str(home)}), providers={})


async def timed(name: str, work: Awaitable[object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"  {name:<13}{time.perf_counter() - wall:7.1f} s, {time.process_time() - cpu:6.1f} s of CPU, "
        f"{peak:,.0f} MB at most so far",
        flush=True,
    )


async def measure(folder: Path, count: int) -> None:
    print(f"{count:,} votes")
    votes, backup = folder / "votes.csv", folder / "backup.jsonl"
    write_votes(votes, count)
    async with open_workspace(settings_in(folder / "first")) as workspace:
        await timed("import", workspace.importer.run(votes))
        await timed("import again", workspace.importer.run(votes))
        await timed("export CSV", export(workspace.database, folder / "out.csv"))
        await timed("back up", export(workspace.database, backup))
    async with open_workspace(settings_in(folder / "second")) as workspace:
        await timed("restore", workspace.importer.run(backup))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", type=int, nargs="*", default=[9_000, 100_000])
    for count in parser.parse_args().votes:
        with TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder), count))


if __name__ == "__main__":
    main()
