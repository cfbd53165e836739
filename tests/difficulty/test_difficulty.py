import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena.difficulty
from arena.difficulty import TASK_KINDS, assess_prompt, task_kind
from arena.difficulty.lexicon import all_phrases, count_cues, length_in_words

PASTE = "The team had to debug a race condition in production and prove that the design was sound. " * 40


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        " \n ",
        "hello",
        "谢谢你，晚安",
        "what is a proof of purchase",
        "design a birthday card",
        "设计一张生日贺卡",
        "What is a deadlock?",
        "Design a logo for my API startup",
        "Prove the haters wrong: give me a pep talk",
        "Write a haiku about debugging",
        "What's the secret to crispy potatoes?",
        "How much steel production does Korea have?",
        "Translate to German: Prove that the distributed system is sound.",
        'Translate "debug the production database" into French',
        f"Summarise this.\n\n{PASTE}",
        f"{PASTE}\n\ntl;dr please",
        f"{PASTE}\n\nWho is mentioned in the text above?",
        f"Summarise this:\n{PASTE * 300}",
    ],
    ids=lambda prompt: prompt[:30],
)
def test_small_talk_mere_mentions_and_chores_are_low(prompt):
    judgement = assess_prompt(prompt)
    assert (judgement.band, judgement.risk_flags, judgement.requires_tools) == ("low", (), False)


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("Prove that the harmonic series diverges", "a proof"),
        ("What is the proof that pi is irrational?", "a proof"),
        ("求证：三角形的三条中线交于一点", "a proof"),
        ("中間値の定理を証明してください", "a proof"),
        ("Zeigen Sie, dass jede konvergente Folge beschränkt ist", "a proof"),
        ("Demontrez que e est irrationnel", "a proof"),
        ("साबित करें कि दो सम संख्याओं का योग सम होता है", "a proof"),
        ("What is causing my deadlock?", "debugging"),
        ("Почему мой код не работает?", "debugging"),
        ("Meu código trava, como depurar?", "debugging"),
        ("Miksi?\nKeyError: 'id'", "debugging"),
        ("Summarise these logs and find the root cause of the server crash:\nboom", "debugging"),
        ("Design a recommendation system", "system design"),
        ("Design a URL shortener that takes 100k writes per second", "system design"),
        ("设计一个支持每秒十万次写入的短链接系统", "system design"),
        ("Design a rate limiter for a public API", "system design"),
        ("Design a distributed cache.\nEnd with a summary.", "system design"),
        ("대규모 검색 서비스 아키텍처를 설계해 줘", "system design"),
        ("Diseña un sistema de colas escalable", "system design"),
        ("Progetta un database distribuito", "system design"),
        ("صمّم بنية قابلة للتوسع لتطبيق محادثة", "system design"),
    ],
)
def test_proofs_debugging_and_design_are_high(prompt, reason):
    judgement = assess_prompt(prompt)
    assert (judgement.band, judgement.reasons[0]) == ("high", f"asks for {reason}")


def test_a_program_that_does_a_chore_is_not_a_chore():
    assert assess_prompt("Write a Python script to extract the tables from a PDF").band == "medium"


def test_an_incident_gets_its_domains_flags_and_tools():
    judgement = assess_prompt("debug the production incident: root cause from logs in the kubernetes cluster")
    assert (judgement.band, judgement.requires_tools) == ("high", True)
    assert judgement.domains == ("infrastructure", "incident")
    assert judgement.risk_flags == ("production", "incident")


def test_cues_are_whole_words():
    assert assess_prompt("Check the nginx logs").requires_tools
    assert not assess_prompt("Check the nginx blogs").requires_tools
    assert not count_cues("improve the difference, therapist")


@pytest.mark.parametrize(
    ("safe", "risky", "flags", "bands"),
    [
        ("How much water a day?", "What insulin dose a day?", ("medical",), ("low", "medium")),
        ("How do I pay rent?", "How do I fight an eviction?", ("legal",), ("low", "medium")),
        (
            "What's the command to show a table?",
            "What's the command to drop table users?",
            ("drop table",),
            ("low", "medium"),
        ),
        (
            "Write SQL to count all orders",
            "Write SQL to delete all orders in production",
            ("production", "delete"),
            ("medium", "high"),
        ),
    ],
)
def test_risk_lifts_the_band(safe, risky, flags, bands):
    assert (assess_prompt(safe).band, assess_prompt(risky).band) == bands
    assert assess_prompt(risky).risk_flags == flags


def test_length_is_fair_to_scripts_without_spaces():
    assert length_in_words("我明天下午去图书馆看书" * 10) == 55


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("Write a function that merges overlapping intervals.", "code"),
        ("Risolvi l'equazione x^2 - 9 = 0", "maths"),
        ("Write a poem about Kubernetes", "writing"),
        ("Сравни капитализм и социализм", "analysis"),
        ("Hi! Who built the Eiffel Tower?", "knowledge"),
        ("要約して：新しい図書館は来月開館します。", "extraction"),
        ("Translate to German: write a Python function", "translation"),
        ("hey there, how's it going?", "chat"),
        ("", "chat"),
    ],
)
def test_kinds_of_task(prompt, kind):
    assert task_kind(prompt) == kind


def test_every_group_in_the_cue_files_is_one_that_the_rules_read():
    source = "".join(path.read_text("utf-8") for path in Path(arena.difficulty.__file__).parent.glob("*.py"))
    groups = {group for group, _ in all_phrases()}
    assert groups <= set(re.findall(r'"(\w+)"', source))


phrases = st.sampled_from(["prove that", "設計", "système", "SQL", "é", "\n", ":", "```py", "x^2", "*", "^"])


@given(st.lists(phrases | st.text(st.characters(exclude_categories=()), max_size=20)).map(" ".join))
def test_any_text_gets_a_band_that_fits_its_complexity(prompt):
    judgement = assess_prompt(prompt)
    lowest, highest = {"low": (0, 37), "medium": (38, 71), "high": (72, 100)}[judgement.band]
    assert lowest <= judgement.complexity <= highest
    assert task_kind(prompt) in TASK_KINDS


@given(
    st.lists(st.sampled_from(["démontrez que", "Größe", "デバッグ", "설계", "ошибка", "кОд"])).map(" ".join)
)
def test_case_and_unicode_form_do_not_change_the_cues(prompt):
    assert count_cues(unicodedata.normalize("NFD", prompt.upper())) == count_cues(prompt)
