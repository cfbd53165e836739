"""A server's processor time and memory for a job, and for 10 and 100 times that job. Linux only."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.support.client import Client
from tests.support.faults import peak_bytes, processor_seconds
from tests.support.server import in_process, lab_config
from tests.support.stand_in import Answer, StandIn

PARAGRAPH = "Light of a *short* wavelength is scattered most, as Claude and `rayleigh()` both say of it.\n\n"
Job = Callable[[], object]


def prose(characters: int) -> str:
    return PARAGRAPH * (characters // len(PARAGRAPH))


def blind_turn(arena: Client, **fields: object) -> dict:
    turn = arena.turn("kestrel", "heron", blind=True, **fields)
    for response in turn["responses"]:
        arena.post("/api/model-responses?html=true", json={"responseId": response["id"]}).raise_for_status()
    return turn


def script(provider: StandIn, answer: Answer) -> None:
    for model in ("kestrel", "heron"):
        provider.script(model, answer)


def prompt(arena: Client, _: StandIn, size: int) -> Job:
    return lambda: arena.vote(blind_turn(arena, prompt=prose(size)), allBad=True).raise_for_status()


def answer(arena: Client, provider: StandIn, size: int) -> Job:
    script(provider, Answer(prose(size)))
    return lambda: arena.vote(blind_turn(arena), allBad=True).raise_for_status()


def thread(arena: Client, provider: StandIn, size: int) -> Job:
    """Opens a thread that is still hidden, and adds a turn."""
    script(provider, Answer(chunks=[prose(2_000)]))
    thread_id = None
    for _ in range(size):
        thread_id = arena.answered_turn(
            "kestrel", "heron", blind=True, threadId=thread_id, prompt=prose(1_000)
        )["threadId"]

    def job() -> None:
        arena.get("/api/arena/threads", params={"id": thread_id, "html": True}).raise_for_status()
        blind_turn(arena, threadId=thread_id)

    return job


JOBS = {
    "prompt": (prompt, 5_000, "characters"),
    "answer": (answer, 2_500, "characters"),
    "thread": (thread, 1, "turn"),
}


def measure(prepare: Callable[[Client, StandIn, int], Job], size: int) -> tuple[float, float]:
    """Seconds of processor time, and the megabytes by which the server's memory rose."""
    with tempfile.TemporaryDirectory() as home, StandIn() as provider:
        script(provider, Answer(PARAGRAPH))
        config = Path(home) / "config.json"
        config.write_text(json.dumps(lab_config(provider, runtime={"max_output_tokens": 1_000_000})))
        environment = {"PATH": os.environ["PATH"], "ARENA_HOME": home, "ARENA_CONFIG": str(config)}
        with in_process(env=environment, cwd=home) as arena:
            arena.timeout = None
            prompt(arena, provider, 100)()  # to warm up
            job = prepare(arena, provider, size)
            Path(f"/proc/{arena.process.pid}/clear_refs").write_text("5")  # forgets the peak so far
            memory, seconds = peak_bytes(arena.process), processor_seconds(arena.process)
            job()
            return processor_seconds(arena.process) - seconds, (peak_bytes(arena.process) - memory) / 1e6


if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        prepare, usual, unit = JOBS[name]
        figures = (measure(prepare, usual * times) for times in (1, 10, 100))
        cells = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in figures)
        print(f"| {name} of {usual:,} {unit} | {cells} |", flush=True)
