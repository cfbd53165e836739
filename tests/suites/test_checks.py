import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.checks.json_values import sameness_key
from arena.checks.kinds import KINDS, parse_check
from arena.core import Case, JsonSchema, Output, ToolCall
from arena.errors import InvalidInputError
from tests.support.shared import shared_path

CASE = Case.of("Q")


def calling(*calls):
    return Output(tool_calls=tuple(ToolCall(f"id{at}", *call) for at, call in enumerate(calls)))


def grade(check, output, expected=None, case=CASE):
    return parse_check(check).grade(case, Output(output) if isinstance(output, str) else output, expected)


@pytest.mark.parametrize(
    ("check", "output", "expected", "reason"),
    [
        ("exact", " Paris\n", "Paris", ""),
        ("equals:Paris", "paris", "ignored", 'it should be "Paris", not "paris"'),
        ("contains", "In Paris.", "Paris", ""),
        ("ICONTAINS: straße", "STRASSE", None, ""),
        ("not-icontains:sorry", "Sorry!", None, 'it contains "sorry"'),
        ("number", "3 + 4, so $1,250.00.", 1250, ""),
        ("number", "pages 3-5", "5", ""),
        ("number", "it is -5", "#### 5", "its last number is -5, and should be 5"),
        ("number:0", "none", None, "it holds no number, and should end on 0"),
        ("json", 'Here:\n```json\n{"b": 1.0, "a": []}\n```', '{"a": [], "b": 1}', ""),
        ("json", '{"a": [{"b": true}]}', {"a": [{"b": 1}]}, "a[0].b should be 1, not true"),
        ("json", "{}", {"a": 1}, "a is missing"),
        (r"regex:^\d{4}:\d+$", "2024:7", None, ""),
        ("is-json", "```\n[1]\n```", None, ""),
        ("schema", "NaN", None, "it is not JSON (NaN is not JSON)"),
        ("tool-call:refund", calling(("refund", '{"id": 1}')), None, ""),
        ("tool-call", "Done!", {"name": "refund"}, "it should call refund, but no tool was called"),
        (
            "tool-call",
            calling(("refund", '{"id": 1}')),
            '[{"function": {"name": "refund", "arguments": "{\\"id\\": 2}"}}]',
            "refund: id should be 2, not 1",
        ),
        ("tool-call", calling(("a", ""), ("b", "{ }")), calling(("b", "{}"), ("a", "{}")), ""),
        ("exact", calling(("a", "{}")), Output("Hello"), "it should not call a"),
    ],
)
def test_a_failure_says_why(check, output, expected, reason):
    assert grade(check, output, expected) == (not reason, reason)


def test_a_schema_is_the_cases_own_and_a_failure_names_the_field():
    schema = {"properties": {"items": {"items": {"type": "integer"}}}}
    case = CASE.with_(json_output=JsonSchema("order", schema=schema))
    assert grade("schema", '{"items": [1]}', case=case).passed
    assert grade("schema", '{"items": [1, "x"]}', case=case).reason.startswith("items[1]: ")


def test_a_case_without_an_expected_value_is_not_graded():
    assert [grade("exact", "x", expected) for expected in (None, " ")] == [None, None]
    assert grade("number", "0", 0).passed


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("contians:Paris", 'no check called "contians". Did you mean "contains"'),
        ("similar(0.8):text", '"similar"'),
        ("javascript:output.length > 1", '"javascript" runs code'),
        ("file://check.py", "runs code"),
        ("regex", "needs a value"),
        ("regex:(", "cannot be read"),
        ("regex:((a{999}){999}){999}", "repeats more than"),
        ("number:many", "needs a number"),
        ('schema:{"$ref": "other.json"}', "cannot be used"),
    ],
)
def test_a_check_that_cannot_work_is_refused_by_name(check, words):
    with pytest.raises(InvalidInputError, match=words):
        parse_check(check)


def test_a_pattern_that_would_hang_is_given_up(monkeypatch):
    monkeypatch.setattr("arena.checks.kinds.PATTERN_SECONDS", 0.02)
    with pytest.raises(InvalidInputError, match="took too long"):
        grade("regex:^(a|a)+$", "a" * 60 + "!")


def test_a_function_is_a_check():
    def is_short(case, output):
        return len(output.text) < 3

    assert grade(is_short, "long") == (False, "is_short did not pass it")


def test_same_outputs():
    same = [("x", " x\n"), ('{"a":1,"b":2}', '```json\n{"b": 2.0, "a": 1}\n```')]
    different = [("x", "X"), ("1", "true"), ("a b", "a  b"), ("Yes:\n```\n1\n```", "No:\n```\n1\n```")]
    for one, other in same + different:
        assert (sameness_key(Output(one)) == sameness_key(Output(other))) == ((one, other) in same)
    assert sameness_key(calling(("f", '{"a":1}'))) == sameness_key(calling(("f", '{ "a": 1 }')))
    assert sameness_key(calling(("f", '{"a":1}'))) != sameness_key(calling(("f", '{"a":2}')))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES, st.text(), st.sampled_from([kind for kind in KINDS if kind not in ("regex", "rubric")]))
def test_not_reverses_any_check_and_json_equals_itself(value, text, kind):
    assert grade("json", json.dumps(value, indent=1), json.dumps(value)).passed
    wanted = '{"name": "f7"}'
    assert grade(kind, text, wanted).passed != grade(f"not-{kind}", text, wanted).passed


def test_number_gives_the_label_of_every_gsm8k_answer():
    with (
        shared_path("answers/gsm8k_answers.csv").open(newline="") as answers,
        shared_path("answers/gsm8k_reference.csv").open() as reference,
    ):
        for row, labels in zip(csv.DictReader(answers), csv.DictReader(reference), strict=True):
            del labels["row"]
            for model, label in labels.items():
                assert grade("number", row[model], row["expected"]).passed == (label == "1"), row[model]
