"""Saved prompts, answered ahead of time and voted on later. docs/suites.md is the manual."""

from arena.suites.answers import CaseAnswer
from arena.suites.auditions import choose_current, queue_audition, suite_to_audition_on
from arena.suites.batch import Batch, Progress
from arena.suites.examples import Example, take_examples
from arena.suites.files import prompts_in_file, prompts_in_text, read_file, starter_prompts
from arena.suites.judge_diagnostics import JudgeDiagnostics, agreement_in_words
from arena.suites.judging import JudgeRequest, judging, quote_judging
from arena.suites.planning import MAX_CONTESTANTS, RunRequest, asked_before
from arena.suites.quotes import Quote, RunLimits
from arena.suites.results import BoardResult, SuiteResults, fresh_results
from arena.suites.reviews import (
    MAX_REASON_CHARACTERS,
    Review,
    choose,
    delete_suite,
    end_review,
    resume_review,
    undo,
)
from arena.suites.running import BusyError, SuiteRuns, latest_run, request_stop
from arena.suites.storage import (
    Added,
    Suite,
    add_cases,
    change_suite,
    first_prompts,
    list_suites,
    owners_for,
    prompts_of_threads,
    suite_by_id,
    suite_by_name,
    suite_to_review,
    suites_to_review,
)

__all__ = [
    "MAX_CONTESTANTS",
    "MAX_REASON_CHARACTERS",
    "Added",
    "Batch",
    "BoardResult",
    "BusyError",
    "CaseAnswer",
    "Example",
    "JudgeDiagnostics",
    "JudgeRequest",
    "Progress",
    "Quote",
    "Review",
    "RunLimits",
    "RunRequest",
    "Suite",
    "SuiteResults",
    "SuiteRuns",
    "add_cases",
    "agreement_in_words",
    "asked_before",
    "change_suite",
    "choose",
    "choose_current",
    "delete_suite",
    "end_review",
    "first_prompts",
    "fresh_results",
    "judging",
    "latest_run",
    "list_suites",
    "owners_for",
    "prompts_in_file",
    "prompts_in_text",
    "prompts_of_threads",
    "queue_audition",
    "quote_judging",
    "read_file",
    "request_stop",
    "resume_review",
    "starter_prompts",
    "suite_by_id",
    "suite_by_name",
    "suite_to_audition_on",
    "suite_to_review",
    "suites_to_review",
    "take_examples",
    "undo",
]
