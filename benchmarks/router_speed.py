"""Times the router of a real workspace: learning, deciding, and what learning does to the event loop.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.router_speed FOLDER

FOLDER holds mmlu.csv, as for benchmarks.router. Its training rows are imported as votes. Every model is
listed in the settings, and the provider is a stand-in on loopback.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

from arena.core import Case
from arena.routing import Task
from arena.settings import load_settings
from arena.workspace import open_workspace
from benchmarks.router import read, report
from tests.support.server import lab_config, priced
from tests.support.stand_in import StandIn
from tests.support.voting import command, vote_file

WINNERS = {1: "model_a", 0: "tie", -1: "model_b"}


async def longest_pauses(work):
    pauses, task = [], asyncio.ensure_future(work)
    while not task.done():
        started = time.perf_counter()
        await asyncio.sleep(0.005)
        pauses.append(1000 * (time.perf_counter() - started - 0.005))
    await task
    return np.percentile(pauses, [50, 99])


async def milliseconds(workspace, prompts):
    """In processor time, which other work on the machine disturbs less. A decision waits for nothing."""
    times = []
    for prompt in prompts:
        started = time.process_time()
        await workspace.router.decide(Task(Case.of(prompt), workspace.settings))
        times.append(1000 * (time.process_time() - started))
    return np.percentile(times, [50, 95])


async def measure(prompts):
    async with open_workspace(load_settings()) as workspace:
        workspace.router.keep_learning()
        started, first = time.process_time(), Task(Case.of("Hello"), workspace.settings)
        usual, worst = await longest_pauses(workspace.router.decide(first))
        took, basis = time.process_time() - started, (await workspace.router.decide(first)).basis
        print(f"{basis.votes:,} votes, step {basis.step}: learnt in {took:.1f} s of processor time")
        print(f"  meanwhile the event loop ran late by {usual:.0f} ms (median), {worst:.0f} ms (99%)")
        median, slow = await milliseconds(workspace, prompts)
        report("  Time to decide, median", f"{median:.2f} ms", "under 2 ms", median < 2)
        report("  Time to decide, 95th percentile", f"{slow:.2f} ms", "under 2 ms", slow < 2)
        for size in (10_000, 1_000_000):
            median, _ = await milliseconds(workspace, ["\n".join(prompts * 10)[:size]] * 30)
            report(f"  A prompt of {size:,} characters", f"{median:.2f} ms", "under 2 ms", median < 2)
        await workspace.router.close()


def main(folder):
    train, test = (read(folder / "mmlu.csv", test=each) for each in (False, True))
    for rows, pairs in ((train[::170], 1), (train, 1), (train[::3], 4)):
        names = [(f"weak-{at}", f"strong-{at}") for at in range(pairs)]
        models = [
            priced(name, rate, 3 * rate) for pair in names for name, rate in zip(pair, (1, 10), strict=True)
        ]
        votes = [
            (names[at % pairs][0], names[at // pairs % pairs][1], WINNERS[row.weak - row.strong], row.prompt)
            for at, row in enumerate(rows)
        ]
        with tempfile.TemporaryDirectory() as home, chdir(home), StandIn() as provider:
            Path("config.json").write_text(json.dumps(lab_config(provider, models=models)))
            os.environ.update(ARENA_HOME=home, ARENA_CONFIG=f"{home}/config.json")
            command("import", vote_file(votes))
            print(f"{len(models)} models, ", end="")
            asyncio.run(measure([row.prompt for row in test[::6]]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
