"""Each job goes from a file to a gate, by the commands that its guide shows."""

import pytest

from tests.manual import jobs
from tests.manual.transcripts import Transcript

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "first_block", "job"),
    [
        ("docs/extract-and-classify.md", 0, jobs.extract_invoices),
        ("docs/extract-and-classify.md", 2, jobs.classify_tickets),
        ("docs/compare-prompts.md", 2, jobs.edit_a_prompt),
        ("docs/gate-in-ci.md", 1, jobs.gate_a_pull_request),
    ],
)
def test_a_job(name, first_block, job):
    with jobs.scripted():
        job(Transcript(name, first_block))
