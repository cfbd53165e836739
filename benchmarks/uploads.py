"""How long the real server takes to read uploads, and how long a page waits meanwhile."""

import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.attachments import pdf, pdf_with_a_form
from tests.support.server import in_process, lab_config
from tests.support.stand_in import StandIn

CHECK, PREVIEW = "/api/attachments/checks", "/api/suite-files/preview"


def jobs() -> dict[str, tuple[str, list[bytes]]]:
    def variables(count: int) -> str:
        return ", ".join(f"v{number}: {list('abcdefghij')}" for number in range(count))

    return {
        "the first PDF after a start": (CHECK, [pdf(1)]),
        "a later one": (CHECK, [pdf(2)]),
        "six PDFs that each draw a form 4,000 times": (
            CHECK,
            [pdf_with_a_form(f"{number}) Tj (a" * 2000, 4000) for number in range(6)],
        ),
        "a table of 5,000 cases": (PREVIEW, [("prompt\n" + "\n".join(map(str, range(5000)))).encode()]),
        "a YAML file of 1 kB that stands for 10^15 tests": (
            f"{PREVIEW}?name=a.yaml&sample=10",
            [f"prompts: ['{{{{v0}}}}']\ntests: [{{vars: {{{variables(15)}}}}}]".encode()],
        ),
    }


def main() -> None:
    with StandIn() as provider, tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(6) as senders:
        (config := Path(home) / "config.json").write_text(json.dumps(lab_config(provider)))
        settings = {"PATH": os.environ["PATH"], "ARENA_HOME": home, "ARENA_CONFIG": str(config)}
        with in_process(env=settings, cwd=home) as client:
            client.get("/usage")
            for name, (path, files) in jobs().items():
                began, slowest = time.perf_counter(), 0.0
                replies = [senders.submit(client.post, path, content=file, timeout=600) for file in files]
                while not all(reply.done() for reply in replies):
                    slowest = max(slowest, client.get("/usage").elapsed.total_seconds())
                    time.sleep(0.02)
                print(
                    f"{name}: {time.perf_counter() - began:.2f} s, slowest page {slowest * 1000:.0f} ms, "
                    f"{replies[0].result().text[:110]}"
                )


if __name__ == "__main__":
    main()
