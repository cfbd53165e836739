"""How long the Answers tab takes to open in Chromium, at 500 cases and at ten times as many."""

import json
import os
import statistics

from benchmarks import servers
from tests.support.browser import chromium, watched_page
from tests.support.client import Client
from tests.support.server import lab_config
from tests.support.stand_in import StandIn

SIZES = ((500, 6), (5000, 6), (5000, 12))
OPENINGS = 5
ANSWER = "The parcel left our warehouse yesterday, and should be with you within two working days. " * 6
COUNTS = "[data-show=all] span:not(:empty)"
TIMER = f"""
    window.moments = {{}};
    new MutationObserver(() => {{
        for (const part of ["#grid tbody tr", "{COUNTS}"]) {{
            if (document.querySelector(part)) moments[part] ??= performance.now();
        }}
    }}).observe(document, {{ childList: true, subtree: true }});
"""


def add_suite(client: Client, cases: int, contestants: int) -> str:
    names = [f"v{number}" for number in range(contestants)]
    rows = (
        {"prompt": f"Where is order {case}?"} | {name: f"{name} {case} {ANSWER}" for name in names}
        for case in range(cases)
    )
    query = {"suite": f"{cases} by {contestants}", "answers": names}
    reply = client.post(
        "/api/suite-files", params=query, content="\n".join(map(json.dumps, rows)), timeout=600
    )
    return reply.json()["suite"]["id"]


def opening_ms(page, address: str) -> tuple[float, float]:
    """Until the rows are there, and until the filters' counts are."""
    page.goto(address, wait_until="commit")
    page.wait_for_selector(COUNTS, timeout=600_000)
    return tuple(page.evaluate("Object.values(moments)"))


def main() -> None:
    with (
        StandIn() as provider,
        servers.scratch() as home,
        servers.arena(home, lab_config(provider)) as server,
        Client(f"http://127.0.0.1:{server.port}") as client,
        chromium() as browser,
        watched_page(browser) as page,
    ):
        page.add_init_script(TIMER)
        for cases, contestants in SIZES:
            suite_id = add_suite(client, cases, contestants)
            page.goto(f"{client.url}/suites/{suite_id}/answers")
            page.evaluate("id => sessionStorage.setItem(`names ${id}`, 'yes')", suite_id)
            first, *later = (opening_ms(page, page.url) for _ in range(1 + OPENINGS))
            rows, counts = map(statistics.median, zip(*later, strict=True))
            print(
                f"{cases:,} by {contestants}: rows in {rows:.0f} ms, counts in {counts:.0f} ms. "
                f"The first time after a change: {first[0]:.0f} and {first[1]:.0f} ms."
            )
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
