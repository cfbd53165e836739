"""A prompt's complexity: the hardest task in it, then its length, its constraints and its risks."""

from dataclasses import dataclass
from typing import Literal

from arena.difficulty.reading import SHORT_QUESTION_WORDS, PromptCues, read

TASK_KINDS = ("code", "maths", "writing", "analysis", "knowledge", "extraction", "translation", "chat")

SMALL_TALK_WORDS = 6

Band = Literal["low", "medium", "high"]

MEDIUM_FROM = 38
HIGH_FROM = 72

SIMPLE_POINTS = 8
ORDINARY_POINTS = 42
HARD_POINTS = 74
RISK_POINTS = 15
CONSTRAINT_POINTS = 3
MOST_CONSTRAINTS = 5
WORDS_PER_POINT = 12
MOST_LENGTH_POINTS = 12
DETAILED_WORDS = 35

DOMAINS = ("code", "infrastructure", "incident", "security", "data")
SOFTWARE_RISKS = (
    "production",
    "delete",
    "drop table",
    "credential",
    "secret",
    "customer",
    "payment",
    "rollback",
    "migration",
    "incident",
)
PERSONAL_RISKS = ("medical", "legal")


def task_kind(text: str) -> str:
    return kind_of(read(text))


def kind_of(reading: PromptCues) -> str:
    is_code = reading.is_about_software and not reading.asks_for_prose
    is_sum = reading.shapes["arithmetic"] or (reading.has("operation") and reading.shapes["number"])
    is_maths = reading.is_about_maths and (reading.shapes["number"] or not reading.asks_for_a_fact)
    is_question = reading.has("define", "fact", "how_to", "quantity", "explain", "why", "medical", "legal")
    is_small_talk = reading.has("chat") and (reading.words <= SMALL_TALK_WORDS or not is_question)
    signs_in_order = (
        ("translation", reading.has("translate") and not is_code),
        ("extraction", reading.has("extract") and not reading.has("program")),
        ("code", is_code and (reading.has("how_to", "code") or not reading.asks_for_a_fact)),
        ("writing", reading.has("edit") or (reading.asks_for_prose and reading.has("make", "design"))),
        ("maths", is_maths or reading.has("prove_that") or is_sum),
        ("analysis", reading.has("analyse") or (reading.has("advanced") and not is_question)),
        ("extraction", reading.has_paste),
        ("writing", reading.asks_for_prose and not is_question),
        ("chat", is_small_talk and not reading.has("fact", "quantity")),
        ("knowledge", is_question or reading.shapes["question"]),
        ("writing", reading.has("make")),
        ("knowledge", reading.words > SMALL_TALK_WORDS),
    )
    return next((kind for kind, seen in signs_in_order if seen), "chat")


@dataclass(frozen=True)
class Assessment:
    complexity: int
    band: Band
    domains: tuple[str, ...]
    risk_flags: tuple[str, ...]
    requires_tools: bool
    reasons: tuple[str, ...]
    kind: str  # of task


def assess_prompt(text: str) -> Assessment:
    reading = read(text)
    points, task = _hardest_task(reading)
    reasons = [task]
    points += min(MOST_LENGTH_POINTS, reading.words // WORDS_PER_POINT)
    points += CONSTRAINT_POINTS * min(MOST_CONSTRAINTS, _constraints(reading))
    risks = _risks(reading)
    if risks:
        points = max(MEDIUM_FROM, points + RISK_POINTS * len(risks))
        reasons.append(f"a mistake could be costly ({', '.join(risks)})")
    return Assessment(
        complexity=min(100, points),
        band="high" if points >= HIGH_FROM else "medium" if points >= MEDIUM_FROM else "low",
        domains=_domains(reading),
        risk_flags=risks,
        requires_tools=reading.is_about_software and reading.has("tools") and not _only_mentions(reading),
        reasons=tuple(reasons),
        kind=kind_of(reading),
    )


def _hardest_task(reading: PromptCues) -> tuple[int, str]:
    if task := _hard_task(reading):
        return HARD_POINTS, task
    if task := _ordinary_task(reading):
        return ORDINARY_POINTS, task
    return SIMPLE_POINTS, "a simple request about given text" if reading.has_paste else "a simple request"


def _only_mentions(reading: PromptCues) -> bool:
    return reading.asks_for_prose or reading.asks_for_a_fact


def _hard_task(reading: PromptCues) -> str | None:
    if _only_mentions(reading):
        return None
    signs = {
        "asks for a proof": reading.has("prove_that") or (reading.has("prove") and reading.is_about_maths),
        "asks for debugging": _asks_for_debugging(reading),
        "asks for system design": _asks_for_design(reading),
        "needs expert reasoning": reading.cues["advanced"] + reading.has("make", "design", "analyse") >= 2,
    }
    return next((task for task, seen in signs.items() if seen), None)


def _asks_for_debugging(reading: PromptCues) -> bool:
    if reading.shapes["trace"] or reading.has("debug", "hard_fault"):
        return True
    if reading.shows_code and reading.has("why"):
        return True
    # "Write a script that logs errors" names a fault without having one.
    has_fault = reading.has("fault") and (reading.has("why", "cause") or not reading.has("make"))
    return reading.is_about_software and (has_fault or reading.has("cause"))


def _asks_for_design(reading: PromptCues) -> bool:
    # "Design a recommendation system" has no word about software, and is no easier for that.
    designs_a_system = reading.has("design") and reading.has("system", "scale")
    builds_at_scale = reading.is_about_software and reading.has("scale") and reading.has("make", "mine")
    return designs_a_system or builds_at_scale


def _ordinary_task(reading: PromptCues) -> str | None:
    is_lookup = reading.words <= SHORT_QUESTION_WORDS and (
        reading.has("how_to") or (reading.has("define", "fact", "quantity") and not reading.has("mine"))
    )
    works_on_software = reading.has("make", "design", "program") or not is_lookup
    has_maths_to_do = reading.has("solve", "quantity") or reading.shapes["formula"] or not is_lookup
    is_chore = reading.has("translate", "extract", "edit") and not reading.has("program")
    is_light = reading.asks_for_prose and reading.has("short_form")
    signs = {
        "asks for work on software": reading.shows_code
        or (reading.is_about_software and works_on_software and not reading.asks_for_prose and not is_chore),
        "asks for maths in several steps": reading.is_about_maths and has_maths_to_do and not is_light,
        "asks for a piece of writing": reading.has("long_form")
        and not (is_light or is_chore or reading.asks_for_a_fact),
        "asks for analysis": reading.has("analyse"),
        "asks for a full explanation": reading.has("in_depth")
        or reading.cues["explain"] + reading.has("why") > 1,
        "has many constraints": _constraints(reading) >= 3,
        "is a detailed request": reading.words >= DETAILED_WORDS and not (is_chore or reading.has_paste),
    }
    return next((task for task, seen in signs.items() if seen), None)


def _constraints(reading: PromptCues) -> int:
    return reading.cues["constraint"] + reading.shapes["item"] + max(0, reading.shapes["question"] - 1)


def _domains(reading: PromptCues) -> tuple[str, ...]:
    if not reading.is_about_software:
        return ()
    named = {domain for domain in DOMAINS if reading.has(domain)}
    if reading.has("diagnosis"):
        named.add("incident")
    if reading.has("credential", "secret"):
        named.add("security")
    if reading.shows_code or not named:
        named.add("code")
    return tuple(domain for domain in DOMAINS if domain in named)


def _risks(reading: PromptCues) -> tuple[str, ...]:
    """The secret of a good soup and the production of steel are no risks: those words need software."""
    if reading.asks_for_prose and reading.has("short_form"):
        return ()
    at_stake = SOFTWARE_RISKS if reading.is_about_software and not _only_mentions(reading) else ()
    return tuple(risk for risk in (*at_stake, *PERSONAL_RISKS) if reading.has(risk.replace(" ", "_")))
