"""Saved prompts, answered ahead of time and voted on later. docs/suites.md is the manual."""

from arena.suites.answers import CaseAnswer
from arena.suites.auditions import choose_current, queue_audition, suite_to_audition_on
from arena.suites.batch import Batch, Progress
from arena.suites.cases import Added, add_cases, cases_of_threads, current_cases, remove_case
from arena.suites.caveats import NOT_SENT, caveats
from arena.suites.examples import Example, take_examples
from arena.suites.files import (
    LOGGED,
    MAX_CASES,
    ROLES,
    CaseFile,
    CaseRow,
    ReadOptions,
    RecordedAnswer,
    read_file,
    read_pasted,
    read_records,
    read_upload,
    starter_cases,
)
from arena.suites.judge_diagnostics import JudgeDiagnostics, agreement_in_words
from arena.suites.judging import JudgeRequest, judging, quote_judging
from arena.suites.opening import may_close, set_open_to_team
from arena.suites.outlines import (
    PAGE_SIZE,
    case_numbered,
    expected_text,
    in_one_text,
    needs_of,
    page_of_cases,
    traits_of,
)
from arena.suites.planning import RunRequest, asked_before
from arena.suites.quotes import Quote, RunLimits
from arena.suites.recorded import priced, record_answers, recorded_contestant, unpriced_models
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
    MAX_CONTESTANTS,
    Suite,
    change_suite,
    list_suites,
    owners_for,
    suite_by_id,
    suite_by_name,
    suite_named,
    suite_to_review,
    suites_to_review,
)

__all__ = [
    "LOGGED",
    "MAX_CASES",
    "MAX_CONTESTANTS",
    "MAX_REASON_CHARACTERS",
    "NOT_SENT",
    "PAGE_SIZE",
    "ROLES",
    "Added",
    "Batch",
    "BoardResult",
    "BusyError",
    "CaseAnswer",
    "CaseFile",
    "CaseRow",
    "Example",
    "JudgeDiagnostics",
    "JudgeRequest",
    "Progress",
    "Quote",
    "ReadOptions",
    "RecordedAnswer",
    "Review",
    "RunLimits",
    "RunRequest",
    "Suite",
    "SuiteResults",
    "SuiteRuns",
    "add_cases",
    "agreement_in_words",
    "asked_before",
    "case_numbered",
    "cases_of_threads",
    "caveats",
    "change_suite",
    "choose",
    "choose_current",
    "current_cases",
    "delete_suite",
    "end_review",
    "expected_text",
    "fresh_results",
    "in_one_text",
    "judging",
    "latest_run",
    "list_suites",
    "may_close",
    "needs_of",
    "owners_for",
    "page_of_cases",
    "priced",
    "queue_audition",
    "quote_judging",
    "read_file",
    "read_pasted",
    "read_records",
    "read_upload",
    "record_answers",
    "recorded_contestant",
    "remove_case",
    "request_stop",
    "resume_review",
    "set_open_to_team",
    "starter_cases",
    "suite_by_id",
    "suite_by_name",
    "suite_named",
    "suite_to_audition_on",
    "suite_to_review",
    "suites_to_review",
    "take_examples",
    "traits_of",
    "undo",
    "unpriced_models",
]
