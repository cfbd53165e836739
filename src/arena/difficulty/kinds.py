"""The kind of task that a prompt sets, for filtering votes."""

from arena.difficulty.reading import PromptCues, read

TASK_KINDS = ("code", "maths", "writing", "analysis", "knowledge", "extraction", "translation", "chat")

SMALL_TALK_WORDS = 6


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
