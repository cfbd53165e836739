"""Checks from a file to a verdict: the samples, the picked check, `--loose` and `--ignore-field`."""

import json
from pathlib import Path

import pytest

from arena import Arena
from arena.checks.json_values import json_in
from tests.support.deciding import RECORDED, decide, suite_of, write_cases
from tests.support.server import priced
from tests.support.shared import shared_path
from tests.support.stand_in import Answer
from tests.support.terminal import arena, arena_json


@pytest.fixture(autouse=True)
def client(serve, provider):
    provider.script("kestrel", Answer("This is Fraud."))
    return serve(models=[priced("kestrel")])


def passes(suite, *flags):
    found = arena_json("suite", "check", suite, *flags)
    return {each["name"]: each["passed"] for each in found["contestants"]}


def label(at):
    return ("fraud", "billing", "not fraud")[at % 3]


def invoice(at, **changes):
    return json.dumps({"total": at, "summary": "Paid"} | changes)


def test_each_line_of_the_scoring_sample_read_from_a_file():
    for at, line in enumerate(shared_path("samples/checks/scoring.jsonl").read_text().splitlines()):
        row = json.loads(line)
        Path("row.jsonl").write_text(
            json.dumps({"prompt": "Q", "expected": row["expected"], "a": row["answer"]})
        )
        arena("suite", "add", f"s{at}", "row.jsonl", "--answers", "a")
        assert passes(f"s{at}", "--check", row["check"]) == {"a": row["passes"]}, row["why"]


def test_the_other_samples_of_checks():
    for name in ("typography", "error_cell", "schema_format"):
        arena("suite", "add", name, shared_path(f"samples/checks/{name}.csv"), "--answers", "a")

    assert passes("typography", "--check", "icontains") == {"a": 3}
    assert passes("schema_format", "--check", 'schema:{"properties": {"d": {"format": "date"}}}') == {"a": 0}
    refusal = arena("suite", "check", "error_cell", "--check", "number", code=2).stderr
    assert 'Case 1: The check number needs one number, and "#DIV/0!" is not that.' in refusal


@pytest.mark.parametrize(
    ("name", "check", "picked"),
    [
        ("fractions.csv", "number", "number"),
        ("letters.csv", "icontains", "label"),
        ("tool_arguments.jsonl", "tool-call", "tool-call"),
    ],
)
def test_the_samples_in_which_every_answer_is_wrong_get_a_no(name, check, picked):
    for flags, used in (((), picked), (("--check", check), check)):
        found = arena_json("decide", shared_path(f"samples/wrong-yes/{name}"), *RECORDED, *flags)
        (new,) = found["candidates"]
        assert (found["checks"], new["verdict"], new["better"], new["level"]) == ([used], "no", 0, 0)


def test_the_picked_check_is_named_before_anything_is_spent_and_is_remembered():
    write_cases(9, old=label, expected=label)
    asking = ("decide", "cases.csv", "--answers", "old", "--current", "old", "--candidates", "kestrel")

    said = arena(*asking, "--dry-run").stderr

    assert "picked the check `label`: an answer passes if it names the expected label." in said
    assert arena_json(*asking, "--yes")["candidates"][0]["worse"] == 6
    again = arena("decide", "cases")
    assert ("`label`" in again.stdout, "picked" in again.stderr) == (True, False)


def test_people_decide_if_they_are_asked_or_no_check_fits():
    write_cases(9, expected=label)
    decision, _ = decide("--by", "people")
    assert (decision["by"], decision["checks"]) == (["people"], [])
    assert arena_json("decide", "cases")["checks"] == []

    write_cases(9, expected=lambda at: f"Order {at} left our warehouse yesterday, and will be with you soon.")
    assert "No check clearly fits" in arena("decide", "cases.csv", *RECORDED).stderr
    assert decide()[0]["by"] == ["people"]


def test_an_expected_value_that_is_no_number_is_refused_before_a_model_is_called(provider):
    write_cases(20, expected=lambda at: "10:30" if at == 4 else at)

    flags = ("--answers", "old", "--current", "old", "--candidates", "kestrel", "--yes")
    assert "Case 5: The check number" in arena("decide", "cases.csv", *flags, code=2).stderr
    assert not provider.requests


def test_loose_and_ignored_fields_are_remembered_until_a_check_is_given():
    write_cases(9, invoice, lambda at: f"```json\n{invoice(str(at), summary='Done')}\n```", expected=invoice)

    assert decide("--loose")[1]["worse"] == 9
    decision, new = decide("--ignore-field", "summary")
    assert new["worse"] == 0
    assert "By the check `json` (loose, without `summary`) on 9 cases" in decision["sentences"][0]
    assert decide("--check", "json", "--ignore-field", "summary")[1]["worse"] == 9
    assert passes("cases", "--loose") == {"old": 9, "new": 9}
    for flags, words in (
        (("--ignore-field", "total", "sumary"), 'no field called "sumary". Did you mean summary?'),
        (("--check", "contains", "--loose"), "can be loose"),
    ):
        assert words in arena("decide", "cases", *flags, code=2).stderr


def test_the_api_and_python_take_both(client):
    write_cases(9, invoice, lambda at: invoice(str(at), summary="Done"), expected=invoice)
    decide()

    body = {"current": "old", "candidates": ["new"], "checks": [], "loose": True, "ignoreFields": ["summary"]}
    found = client.put(f"/api/suites/{suite_of(client).id}/decision", json=body).json()
    assert (found["checks"], found["candidates"][0]["level"]) == (["json"], 9)
    with Arena() as lab:
        suite = lab.suite("cases")
        assert [row["passed"] for row in suite.check("json", loose=True, ignore_fields="summary")] == [9, 9]
        assert suite.decide(checks="json", ignore_fields=["summary"])[0]["worse"] == 9


def test_a_fenced_reply_is_not_level_with_a_logged_one_that_parses():
    write_cases(9, invoice, lambda at: f"```json\n{invoice(at)}\n```")

    assert decide("--check", "json", "--expected-from", "old")[1]["level"] == 0
    assert decide("--loose")[1]["level"] == 9


def test_labels_can_come_from_another_contestant():
    write_cases(9, label, lambda at: "Not fraud.")

    assert decide("--check", "label", "--expected-from", "old")[1]["level"] == 3
    assert passes("cases") == {"old": 9, "new": 3}


def test_a_yes_that_was_recorded_under_other_rules_is_out_of_date(client, monkeypatch):
    write_cases(150, invoice, lambda at: f"```json\n{invoice(at)}\n```", expected=invoice)
    with monkeypatch.context() as earlier:
        earlier.setattr("arena.suites.decisions.RULES_VERSION", 1)
        earlier.setattr("arena.checks.fields._answer_in", lambda output, _: json_in(output.text))
        assert decide()[0]["choice"] == "new"

    found = client.get(f"/api/suites/{suite_of(client).id}/decision").json()

    assert (found["choice"], found["changed"]) == (None, ["answers"])
