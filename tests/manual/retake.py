"""Retakes the manual's pictures and the output of its commands: python -m tests.manual.retake [WORD ...]

With words, it takes only the pages whose names hold one. The tutorial runs the real embedded models.
"""

import os
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.conftest import forget_settings
from tests.manual import jobs
from tests.manual.guides import GUIDES, scripted_models
from tests.manual.transcripts import ROOT, Transcript
from tests.manual.tutorial import follow_tutorial
from tests.support.browser import chromium, watched_page


@contextmanager
def from_scratch(browser, name):
    transcript = Transcript(name)
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        watched_page(browser, viewport={"width": 1200, "height": 640}) as page,
    ):
        os.environ["ARENA_HOME"] = str(Path(folder) / "arena")
        yield page, transcript
    transcript.save()
    print(name, flush=True)


def main(words):
    def is_wanted(name):
        return not words or any(word in name for word in words)

    forget_settings(os.environ.pop)
    with chromium() as browser:
        for name, follow, picture in GUIDES:
            if is_wanted(name):
                with from_scratch(browser, name) as (page, text), scripted_models(), follow(page, text):
                    page.mouse.move(0, 0)
                    page.screenshot(path=ROOT / "docs" / "pictures" / f"{picture}.png", animations="disabled")
        if is_wanted("docs/extract-and-classify.md"):
            with from_scratch(browser, "docs/extract-and-classify.md") as (_, text), jobs.scripted():
                jobs.extract_invoices(text)
                jobs.classify_tickets(text)
        if is_wanted("docs/tutorial.md"):
            with from_scratch(browser, "docs/tutorial.md") as (page, text):
                follow_tutorial(page, text)


if __name__ == "__main__":
    main(sys.argv[1:])
