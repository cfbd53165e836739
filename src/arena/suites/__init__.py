"""Saved prompts, answered ahead of time and voted on later. docs/suites.md is the manual."""

from arena.suites.answer_grid import (
    CaseDetail,
    Grid,
    GridFilter,
    GridRow,
    NamedAnswer,
    Show,
    pass_counts,
    read_detail,
    read_grid,
)
from arena.suites.answers import CaseAnswer, note_names_read
from arena.suites.auditions import choose_current, queue_audition, suite_to_audition_on
from arena.suites.cases import Added, add_cases, cases_of_threads, current_cases, remove_case
from arena.suites.caveats import NOT_SENT, caveats
from arena.suites.deciding.by_checks import CheckReport, check_report, nothing_to_check
from arena.suites.deciding.ci_files import junit_file, markdown_summary
from arena.suites.deciding.decision import SuiteDecision
from arena.suites.deciding.grading import grade_by_functions, outputs_of, store_function_grades
from arena.suites.deciding.pairing import has_run_all
from arena.suites.deciding.remembered import (
    DEFAULT_CHECK_MARGIN,
    CheckSet,
    Criterion,
    Question,
    question_of,
    remember_question,
    store_contestants,
    stored_contestants,
)
from arena.suites.deciding.sheet import Sheet, Sheets
from arena.suites.deciding.trials import read_trials
from arena.suites.examples import Example, take_examples
from arena.suites.exporting import EXPORT_FORMATS, exported_rows, rows_as_file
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
from arena.suites.judging.judge_calls import JUDGE_OUTPUT_LIMIT, JudgePass, JudgeRequest
from arena.suites.judging.judge_diagnostics import JudgeDiagnostics, agreement_in_words
from arena.suites.judging.judges import tidy_criteria
from arena.suites.outlines import (
    PAGE_SIZE,
    case_numbered,
    expected_text,
    in_one_text,
    needs_of,
    page_of_cases,
    traits_of,
)
from arena.suites.recorded import priced, record_answers, recorded_contestant, unpriced_models
from arena.suites.results import BoardResult, SuiteResults, read_results
from arena.suites.review.opening import may_close, set_open_to_team
from arena.suites.review.review_queue import next_pairs
from arena.suites.review.reviews import (
    MAX_REASON_CHARACTERS,
    Review,
    add_to_queue,
    choose,
    delete_suite,
    end_abandoned_reviews,
    end_review,
    read_review,
    undo,
)
from arena.suites.running.batch import Batch, Job, Progress
from arena.suites.running.planning import RunRequest, asked_before
from arena.suites.running.quotes import Quote, RunLimits
from arena.suites.running.runs import BusyError, SuiteRuns, latest_run, request_stop
from arena.suites.scoring.checks import CheckFunction, parse_checks
from arena.suites.scoring.json_values import sameness_key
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
    "DEFAULT_CHECK_MARGIN",
    "EXPORT_FORMATS",
    "JUDGE_OUTPUT_LIMIT",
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
    "CaseDetail",
    "CaseFile",
    "CaseRow",
    "CheckFunction",
    "CheckReport",
    "CheckSet",
    "Criterion",
    "Example",
    "Grid",
    "GridFilter",
    "GridRow",
    "Job",
    "JudgeDiagnostics",
    "JudgePass",
    "JudgeRequest",
    "NamedAnswer",
    "Progress",
    "Question",
    "Quote",
    "ReadOptions",
    "RecordedAnswer",
    "Review",
    "RunLimits",
    "RunRequest",
    "Sheet",
    "Sheets",
    "Show",
    "Suite",
    "SuiteDecision",
    "SuiteResults",
    "SuiteRuns",
    "add_cases",
    "add_to_queue",
    "agreement_in_words",
    "asked_before",
    "case_numbered",
    "cases_of_threads",
    "caveats",
    "change_suite",
    "check_report",
    "choose",
    "choose_current",
    "current_cases",
    "delete_suite",
    "end_abandoned_reviews",
    "end_review",
    "expected_text",
    "exported_rows",
    "grade_by_functions",
    "has_run_all",
    "in_one_text",
    "junit_file",
    "latest_run",
    "list_suites",
    "markdown_summary",
    "may_close",
    "needs_of",
    "next_pairs",
    "note_names_read",
    "nothing_to_check",
    "outputs_of",
    "owners_for",
    "page_of_cases",
    "parse_checks",
    "pass_counts",
    "priced",
    "question_of",
    "queue_audition",
    "read_detail",
    "read_file",
    "read_grid",
    "read_pasted",
    "read_records",
    "read_results",
    "read_review",
    "read_trials",
    "read_upload",
    "record_answers",
    "recorded_contestant",
    "remember_question",
    "remove_case",
    "request_stop",
    "rows_as_file",
    "sameness_key",
    "set_open_to_team",
    "starter_cases",
    "store_contestants",
    "store_function_grades",
    "stored_contestants",
    "suite_by_id",
    "suite_by_name",
    "suite_named",
    "suite_to_audition_on",
    "suite_to_review",
    "suites_to_review",
    "take_examples",
    "tidy_criteria",
    "traits_of",
    "undo",
    "unpriced_models",
]
