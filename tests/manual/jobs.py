"""The guides that go from a file to a gate, on model-written data and scripted models, with no browser."""

import csv
import json
import os
import subprocess
import tomllib
from contextlib import chdir, contextmanager
from pathlib import Path

import yaml

from tests.support.server import lab_config, priced
from tests.support.stand_in import Answer, StandIn
from tests.support.suites import asked

PRICES = {"large": (3, 15), "small": (0.5, 2), "tiny": (0.1, 0.4), "steady": (1, 4), "thinker": (0.3, 1)}
FIRST_PROMPT = "Name the team for this message: billing, shipping, accounts or fraud. Reply with one word."
FRAUD_RULE = "A payment that the customer does not recognise is fraud."
UNKNOWN_PAYMENT, UNKNOWN_FEE = "I do not recognise this payment.", "I do not recognise this late fee."
# Each hundred messages has so many of each.
MESSAGES = [
    *[("I was charged twice.", "billing")] * 35,
    *[("My parcel has not come.", "shipping")] * 30,
    *[("I cannot sign in.", "accounts")] * 28,
    *[("Someone has stolen my card.", "fraud")] * 4,
    *[(UNKNOWN_PAYMENT, "fraud")] * 3,
]


def message(number):
    text, team = (UNKNOWN_FEE, "billing") if number == 140 else MESSAGES[number * 37 % 100]
    return f"Message {number}: {text}", team


def invoice(number):
    return {
        "vendor": ("Acme", "Globex", "Initech")[number % 3],
        "date": f"2026-{number % 12 + 1:02}-{number % 28 + 1:02}",
        "total": 100 + 7 * number,
        "summary": "Office supplies",
    }


def classified(model, number, system):
    prompt, team = message(number)
    if FRAUD_RULE in system and "not recognise" in prompt:
        team = "fraud"
    elif model == "small" and UNKNOWN_PAYMENT in prompt:
        team = "billing"
    is_slow = model == "thinker" and number % 15 == 0
    return Answer(chunks=[team[:2], team[2:]], delay=1.2 * is_slow, usage=(120, 20))


def extracted(model, number):
    fields = invoice(number)
    if number % {"large": 3}.get(model, 2) == 0:
        fields["summary"] = "Supplies for the office"
    if model == "tiny" and number % 8 == 0:
        fields["total"] = round(fields["total"] / 1.2, 2)
    return Answer(json.dumps(fields), usage=(120, 20))


@contextmanager
def scripted(other_reply=None):
    """Runs the models on loopback, and names them in the settings. `other_reply` answers any other prompt."""

    def answer(body):
        kind, number, *_ = asked(body).replace(":", " ").split()
        if kind == "Message":
            return classified(body["model"], int(number), body["messages"][0]["content"])
        if kind == "Invoice":
            return extracted(body["model"], int(number))
        return Answer(other_reply, usage=(120, 20))

    with StandIn() as provider:
        for model in PRICES:
            provider.script(model, answer)
        config = Path("config.json").absolute()
        models = [priced(model, *rates, max_output_tokens=1000) for model, rates in PRICES.items()]
        config.write_text(json.dumps(lab_config(provider, models=models)))
        os.environ["ARENA_CONFIG"] = str(config)
        try:
            yield
        finally:
            del os.environ["ARENA_CONFIG"]


def add_settings(snippet, folder="."):
    """Adds a guide's TOML to the settings, which from now on are in this folder."""
    settings = json.loads(Path(os.environ["ARENA_CONFIG"]).read_text()) | tomllib.loads(snippet)
    os.environ["ARENA_CONFIG"] = str(Path(folder, "config.json").absolute())
    Path(os.environ["ARENA_CONFIG"]).write_text(json.dumps(settings))


def write_table(name, header, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def write_messages(count=300, **columns):
    rows = ((*message(number), *columns.values()) for number in range(1, count + 1))
    write_table("messages.csv", ",".join(["prompt", "expected", *columns]), rows)


def extract_invoices(transcript):
    system = "Give the vendor, date, total and summary as JSON."
    rows = (
        {
            "system": system,
            "prompt": f"Invoice {at}: {{vendor}}, {{date}}. Pens and paper, {{total}} with tax.".format(
                **fields
            ),
            "expected": fields,
        }
        for at, fields in ((at, invoice(at)) for at in range(1, 301))
    )
    lines = list(map(json.dumps, rows))
    assert transcript.snippets("json") == [lines[0] + "\n"]
    Path("invoices.jsonl").write_text("\n".join(lines))
    assert "--ignore-field summary" in transcript.run_next(gate_code=4)
    said = transcript.run_next()
    assert "Yes. small can replace large" in said
    assert "field:total" in said.split("\ntiny ")[1].splitlines()[0]


def classify_tickets(transcript):
    write_messages(system=FIRST_PROMPT)
    said = transcript.run_next()
    assert "Yes. steady can replace large" in said
    small, thinker = (said.split(f"\n{name} ")[1].splitlines()[0] for name in ("small", "thinker"))
    assert (small.split()[0], thinker.split()[0]) == ("no", "no")
    assert "fraud" in small
    assert "p95" in thinker


def edit_a_prompt(transcript):
    add_settings(transcript.snippets("toml")[-1])
    write_messages()
    Path("prompt.txt").write_text(FIRST_PROMPT)
    assert "No. triage cannot replace large" in transcript.run_next(gate_code=4)
    Path("prompt.txt").write_text(FIRST_PROMPT.replace("Reply", f"{FRAUD_RULE} Reply"))
    said = transcript.run_next()
    assert "Yes. triage can replace large" in said
    assert "1 broke and 9 were fixed" in said
    assert f"+ {FRAUD_RULE}" in said
    assert "system prompt changed" in transcript.run_next()


def gate_a_pull_request(transcript):
    """A branch drops the rule on fraud. The job starts from a shallow clone of it, and an empty database."""

    def git(*arguments):
        settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)

    git("init", "--initial-branch=main", "project")
    with chdir("project"):
        write_messages()
        Path("prompt.txt").write_text(f"{FIRST_PROMPT} {FRAUD_RULE}")
        git("add", ".")
        git("commit", "-m", "Sort messages")
        git("switch", "-c", "shorter")
        Path("prompt.txt").write_text(FIRST_PROMPT)
        git("commit", "-am", "Shorten the prompt")
    git("clone", "--depth=1", "--branch=shorter", Path("project").absolute().as_uri(), "checkout")
    add_settings(*transcript.snippets("toml"), folder="checkout")
    with chdir("checkout"):
        os.environ["ARENA_HOME"] = str(Path("home").absolute())
        said = transcript.run_next(gate_code=4)
    assert "No. branch cannot replace main" in said
    assert "9 broke and 1 was fixed" in said
    assert f"- {FRAUD_RULE}" in said
    steps = yaml.safe_load(*transcript.snippets("yaml"))["jobs"]["decide"]["steps"]
    in_the_workflow = [step["run"].split(" --markdown")[0] for step in steps if "run" in step]
    assert in_the_workflow[1:] == [line[2:] for line in said.splitlines() if line.startswith("$ ")]
