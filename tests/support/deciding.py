"""A file of cases with two recorded contestants, and the decision on it."""

import csv
from pathlib import Path

from tests.support.suites import SuiteApi
from tests.support.voting import command

RECORDED = ("--answers", "old", "--answers", "new", "--current", "old", "--candidates", "new")


def write_cases(count, old=lambda _: "Plain", new=lambda _: "Plain", **columns):
    """Each column is a function of the case's number."""
    columns = {"prompt": lambda number: f"Question {number}", "old": old, "new": new, **columns}
    with Path("cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [columns, *([cell(at) for cell in columns.values()] for at in range(count))]
        )


def decide(*flags, code=0):
    """Gives the decision, and its first candidate."""
    decision = command("decide", "cases.csv", *RECORDED, *flags, "--json", code=code)
    return decision, decision["candidates"][0]


def suite_of(client):
    return SuiteApi(client, client.get("/api/suites").json()[0]["id"])


def vote_until_told_to_stop(suite, word):
    votes = 0
    while not suite.sitting()["verdictIsIn"]:
        votes = suite.vote_for(word, 1)["votes"]
    suite.sitting("/end")
    return votes
