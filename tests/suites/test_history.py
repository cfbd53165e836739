"""The loop: edit a prompt or a program, decide again, and read what broke."""

import pytest
from sqlalchemy import select

import arena as library
from arena.store.tables import named_answers, responses, turns
from tests.support.deciding import RECORDED, decide, suite_of, write_cases
from tests.support.endpoint import stored
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi, asked
from tests.support.terminal import arena
from tests.support.voting import command

PLAIN = {"expected": lambda _: "Plain"}
ASKING = ("decide", "cases.csv", "--answers", "old", "--current", "old", "--candidates", "reply")


def wrong_on(*numbers, word="Wrong"):
    return lambda at: word if at + 1 in numbers else "Plain"


def lists(*names):
    found = command("suite", "diff", "cases", *names, "--json")
    return found["broke"], found["fixed"], found["changed"]


def read_by_name():
    """The case of each answer that counts as read."""
    query = select(turns.c.position).select_from(named_answers.join(responses).join(turns))
    return sorted(number for (number,) in stored(query))


@pytest.fixture
def edit(provider, configure):
    """Gives `reply` a system prompt, which lists the cases that it gets wrong, and decides."""

    def answer(body):
        number = int(asked(body).split()[-1]) + 1
        return "Wrong" if str(number) in body["messages"][0]["content"] else "Plain"

    def edit(system, *flags):
        variants = [{"name": "reply", "model": "kestrel", "system": system}]
        configure(variants=variants, models=[priced("kestrel")])
        return command(*ASKING, "--check", "exact", "--yes", *flags)

    provider.script("kestrel", Answer(answer, usage=(10, 10)))
    write_cases(8, **PLAIN)
    return edit


def test_the_same_command_says_what_an_edit_broke_and_fixed(edit):
    assert "From reply" not in edit("Be kind. Miss 1 and 2.")

    said = edit("Be kind. Miss 2, 5 and 6.")

    assert "From reply#1 to reply#2, the answer changed in 3 of 8 cases: 2 broke and 1 was fixed." in said
    assert "Broke: cases 5 and 6.\nFixed: case 1." in said
    assert "    Be kind.\n  - Miss 1 and 2.\n  + Miss 2, 5 and 6." in said
    assert "Case 5 broke: Question 4\n  expected  Plain\n  reply#1   Plain\n  reply#2   Wrong" in said
    assert "To see the answers: arena suite diff cases reply" in said
    assert command("decide", "cases", "--json")["diffs"][0]["broke"] == [5, 6]
    assert lists("reply") == lists("reply#2") == lists("reply#1", "reply") == ([5, 6], [1], [1, 5, 6])
    assert lists("reply", "old") == ([], [2, 5, 6], [2, 5, 6])


def test_an_edit_is_no_news_to_a_later_decision(edit):
    edit("Miss 1")
    edit("Miss 2")

    assert command("decide", "cases", "--check-margin", 9, "--json")["diffs"] == []


def test_the_previous_version_is_the_one_last_used(edit):
    found = [edit(f"Miss {number}", "--json")["diffs"] for number in (1, 2, 1, 3)]

    steps = [(diff["before"], diff["after"]) for (diff,) in found[1:]]
    assert steps == [("reply#1", "reply#2"), ("reply#2", "reply#1"), ("reply#1", "reply#3")]
    assert lists("reply") == ([3], [1], [1, 3])


def test_an_answer_that_was_read_stays_read_when_the_next_version_repeats_it(each_engine, edit):
    for system in ("Miss 1", "Miss 1, 2 and 3", "Miss 1, 2 and 3, kindly"):
        edit(system)

    assert read_by_name() == [2, 2, 2, 3, 3, 3]


def test_the_history_has_each_versions_pass_rate_and_cost(edit, serve):
    edit("Miss 1 and 2")
    edit("Miss 3")

    versions = command("suite", "history", "cases", "--json")["versions"]

    figures = [(each["version"], each["rate"], each["cost_per_1000_usd"]) for each in versions]
    assert figures == [(1, 0.75, 0.1), (2, 0.875, 0.1)]
    assert "88% of 8  $0.10          system prompt changed; the present one" in command(
        "suite", "history", "cases"
    )
    suite = suite_of(serve())
    assert [each["passed"] for each in suite.client.get(f"{suite.address}/history").json()["versions"]] == [
        6,
        7,
    ]


def test_a_diff_that_cannot_be_made_says_why(edit):
    edit("Miss 1")
    edit("Miss 2", "--dry-run")

    for names, reason in [
        (["reply"], "The present version of reply has not answered"),
        (["old"], "Name a second contestant to compare it with: reply#1."),
        (["old", "OLD"], "two different contestants"),
        (["old", "reply#7"], "Its versions: reply#1"),
        (["old", "kestrel"], "kestrel has not answered"),
        (["nobody"], "These have answered the suite"),
    ]:
        assert reason in arena("suite", "diff", "cases", *names, code=2).stderr


def test_without_checks_answers_change_and_only_a_failure_breaks(each_engine):
    write_cases(8)
    decide()
    write_cases(8, new=lambda at: {1: "Other", 4: ""}.get(at, "Plain"))
    decide()

    assert lists("new") == ([5], [], [2, 5])


def test_a_change_in_the_source_of_the_expected_values_is_no_fix():
    for old in (wrong_on(), wrong_on(3)):
        write_cases(8, old=old)
        decide("--check", "exact", "--expected-from", "old")

    assert lists("old") == ([], [], [3])
    assert "To pass is to agree with old" in command("suite", "diff", "cases", "old", "new")


def test_a_decision_that_waits_for_votes_shows_no_answer_and_keeps_them_blind(serve):
    flags = ("--check", "exact", "--by", "people", "--margin", 0)
    write_cases(8, old=lambda _: "Dull", **PLAIN)
    decide(*flags)
    write_cases(8, old=lambda _: "Dull", new=wrong_on(2, 3, word="Secret"), **PLAIN)

    said, (diff,) = command("decide", "cases.csv", *RECORDED, *flags), decide(*flags)[0]["diffs"]

    assert "2 broke and 0 were fixed.\nChanged: cases 2 and 3.\n\nOnce you have voted" in said
    assert (diff["broke"], diff["cases"], diff["is_blind"]) == ([], [], True)
    assert "Secret" not in said
    assert read_by_name() == []


@pytest.mark.parametrize(("flags", "read"), [((), 3), (("--all",), 7), (("--json",), 7)])
def test_a_diff_marks_the_answers_that_it_shows_as_read(flags, read):
    write_cases(8, new=lambda at: "Other" if at else "Plain")
    decide()

    command("suite", "diff", "cases", "old", "new", *flags)

    assert decide()[1]["read_by_name"] == read


def test_the_pages_show_no_answer_until_asked_and_a_broken_case_counts_as_read(serve):
    write_cases(40, new=wrong_on(*range(1, 31), word="<b>Secret"), **PLAIN)
    flags = ("--check", "exact", "--by", "people", "--margin", 999)
    decide(*flags)
    suite, names = suite_of(serve()), {"a": "old", "b": "new"}

    pages = [suite.client.get(f"/suites/{suite.id}/{tab}", params=names).text for tab in ("history", "diff")]
    assert "30 broke" in pages[1]
    assert not any("Secret" in page for page in pages)
    assert decide(*flags)[1]["read_by_name"] == 0

    found = suite.client.post(f"{suite.address}/diff", params=names | {"page": 2}).json()
    assert [case["case"] for case in found["cases"]] == [26, 27, 28, 29, 30]
    assert decide(*flags)[1]["read_by_name"] == 30
    assert "&lt;b&gt;Secret" in suite.client.post(f"/suites/{suite.id}/diff", params=names).text


def test_a_prompt_that_was_made_private_is_in_no_diff_of_anyone_else(serve_team):
    team = serve_team()
    robot = team.join("robot", may_automate=True)
    variant = {"name": "reply", "model": "kestrel", "system": "The zebra merger."}
    sharing = f"/api/variants/{team.admin.post('/api/variants', json=variant).json()['id']}/sharing"
    team.admin.put(sharing, json={"shared": True})
    suite = SuiteApi.made(robot)
    suite.run("reply", "heron")

    def diff_for(client):
        return client.post(f"{suite.address}/diff", params={"a": "heron", "b": "reply"})

    assert "zebra" in diff_for(robot).text
    team.admin.put(sharing, json={"shared": False})
    assert diff_for(robot).json()["edits"] == []
    assert diff_for(team.join("other", may_automate=True)).status_code == 404


def test_the_loop_in_python():
    with library.Arena(quiet=True) as lab:
        suite = lab.suite("sums")
        suite.add({"prompt": f"Question {at}", "expected": "Plain"} for at in range(3))
        suite.add_answers("old", ["Plain"] * 3)
        for answers in (["Wrong", "Plain", "Plain"], ["Plain", "use --fresh", "Plain"]):
            suite.add_answers("new", answers)
            decision = suite.decide("old", "new", checks="exact")
        diff, history = suite.diff("new"), suite.history()

    assert "1 broke and 1 was fixed" in repr(decision)
    assert "suite.diff('new')" in repr(decision)
    assert (diff.broke, diff.fixed, diff.changed) == ([2], [1], [1, 2])
    assert [(row["case"], row["after_text"]) for row in diff] == [(2, "use --fresh"), (1, "Plain")]
    assert "use --fresh" in diff._repr_html_()
    assert [each["passed"] for each in history.versions] == [2, 2]
