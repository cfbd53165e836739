import json
from datetime import UTC, datetime

import pytest

from arena.core import prompt_key
from arena.errors import InvalidInputError
from arena.exchange.times import read_times
from arena.store.tables import comparisons, contestants, votes
from tests.support.exchange import HEADER
from tests.support.shared import shared_path

FILE = f"{HEADER}\nx,y,model_a\nx,y,model_a\ny,z,tie\n"


def counts(report):
    return report.imported, report.skipped


@pytest.mark.usefixtures("each_engine")
def test_every_spelling_of_a_winner(here):
    winners = ("model_a", "Model B", "TIE", "tie (bothbad)", "tie (inconsistent)", "both_bad", "Y", "a")
    here.take_text("\n".join([HEADER, *(f"x,y,{winner}" for winner in winners)]))

    places = [(order["x"], order["y"]) for order in here.orders()]
    assert places == [(1, 2), (2, 1), (1, 1), (None, None), (1, 1), (None, None), (2, 1), (1, 2)]
    assert [row.all_bad for row in here.rows(votes.select().order_by("id"))].count(True) == 2


def test_fastchats_records(here):
    record = {"question_id": "q", "model_a": "x", "model_b": "y", "winner": "model_b", "judge": "user_3"}
    record |= {
        "anony": False,
        "tstamp": 1_700_000_000.5,
        "conversation_a": [{"role": "user", "content": "Hi"}],
    }
    here.take_text(json.dumps([record], indent=2))

    (vote,) = here.votes()
    assert (vote.prompt, vote.prompt_key, vote.voter, vote.blind) == ("Hi", prompt_key("Hi"), "user_3", False)
    assert vote.voted_at == datetime(2023, 11, 14, 22, 13, 20, 500_000, UTC)


def test_rows_that_say_nothing_are_skipped_by_line(here):
    report = here.take_text(FILE + "x,X,tie\nx,y,\n")

    assert counts(report) == (3, 2)
    assert report.lines()[1:3] == [
        "Skipped 1: a model against itself (line 5).",
        "Skipped 1: no winner is given (line 6).",
    ]


@pytest.mark.parametrize(
    ("row", "cause"), [("x,y,maybe", 'winner is "maybe"'), ("x,,tie", "model_b is empty")]
)
def test_one_malformed_row_refuses_the_file(here, row, cause):
    with pytest.raises(InvalidInputError, match=f"Line 5: .*{cause}"):
        here.take_text(FILE + row)
    assert here.count(votes) == here.count(contestants) == 0


def test_a_failure_while_storing_leaves_nothing(here):
    def fail_at_the_end(done, total):
        if done == total:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        here.take_text(FILE, progress=fail_at_the_end)
    assert here.count(comparisons) == here.count(contestants) == 0


@pytest.mark.usefixtures("each_engine")
def test_the_same_file_adds_nothing_however_it_is_saved(here):
    assert counts(here.take_text(FILE)) == (3, 0)

    resorted = "Votes\nWinner;Model_A;Model_B;Note\nTIE;Y;Z;fine\n;;;\nmodel_a;x;y;\nmodel_a;x;y;\n"
    assert counts(here.take_text(FILE)) == counts(here.take_text(resorted)) == (0, 3)


def test_what_a_spreadsheet_does_to_values_makes_no_new_file(here):
    header = f"{HEADER},prompt_id,voter,time,category\n"
    here.take_text(header + "GPT 4,y,tie,007,12,2026-03-14T09:30:41Z,Code\n")

    assert counts(here.take_text(header + "gpt\u00a04,y,tie,7,12.0,3/14/2026 9:30,code\n")) == (0, 1)
    assert here.votes()[0].category == "code"


def test_only_appended_rows_are_added(here):
    here.take_text(FILE)

    assert counts(here.take_text(FILE + "x,y,model_a\n")) == (1, 3)
    assert counts(here.take_text(FILE + "x,y,model_a\nx,z,tie\n")) == (1, 4)
    assert counts(here.take_text(FILE)) == (0, 3)
    assert counts(here.take_text(FILE + "x,z,tie\n")) == (1, 3)


@pytest.mark.parametrize("rows", ["x,y,model_a\n", "x,y,model_a\nx,y,model_a\nx,y,model_b\ny,z,tie\n"])
def test_another_file_keeps_the_rows_that_it_shares(here, rows):
    here.take_text(FILE)

    assert counts(here.take_text(f"{HEADER}\n{rows}")) == (rows.count("\n"), 0)


@pytest.mark.parametrize("rows", ["x,y,model_a\ny,z,tie\nx,y,model_a\n", FILE.partition("\n")[2] * 2])
def test_a_small_file_of_another_name_is_not_taken_for_the_same_by_chance(here, rows):
    here.take_text(FILE, name="monday.csv")

    report = here.take_text(f"{HEADER}\n{rows}", name="tuesday.csv")

    assert counts(report) == (rows.count("\n"), 0)
    assert "the same 3 rows" in report.notes[0]
    assert here.take_text(FILE, name="monday.csv").imported == 0
    assert here.take_text(f"{HEADER}\n{rows}", name="tuesday.csv").imported == 0
    assert here.take_text(f"{HEADER}\n{rows}x,z,tie\n", name="tuesday.csv").imported == 1


@pytest.mark.parametrize(
    ("text", "more"),
    [
        (FILE, ""),
        (HEADER + "\nx,y,tie\ny,z,tie" * 15 + "\n", "x,z,tie\n"),
        (f"{HEADER},prompt\nx,y,tie,Why?\n", "x,y,tie,How?\n"),
    ],
)
def test_a_file_that_cannot_be_chance_is_known_under_any_name(here, text, more):
    here.take_text(text, name="votes.csv")

    assert here.take_text(text + more, name="votes (1).csv").imported == more.count("\n")


def test_a_winner_that_is_a_models_name_is_that_model_in_either_column(here):
    here.take_text(f"{HEADER}\nModel B,Model A,Model A\nModel B,Model A,model_a\n")

    assert [min(order, key=order.get) for order in here.orders()] == ["Model A", "Model B"]


def test_an_edited_copy_is_refused_and_not_counted_twice(here):
    rows = "".join(f"x,y,tie,{number}\n" for number in range(60))
    here.take_text(f"{HEADER},prompt_id\n{rows}")

    with pytest.raises(InvalidInputError, match=r"edited copy.* 59 of its rows"):
        here.take_text(f"{HEADER},prompt_id\n{rows.replace('tie', 'model_a', 1)}")


def test_prompt_ids_belong_to_their_file(here):
    first = f"{HEADER},prompt_id\nx,y,tie,1\n"
    for text in (first, first + "x,z,tie,1\n", f"{HEADER},question_id\ny,z,tie,1\n"):
        here.take_text(text)

    one, appended, other = (vote.prompt_key for vote in here.votes())
    assert one == appended != other


@pytest.mark.usefixtures("each_engine")
def test_a_label_given_later_is_applied_and_stays(here):
    here.take_text(FILE)
    before = here.orders()

    assert here.take_text(FILE, model_labelled=True).updated == 3
    assert here.orders() == before
    here.take_text(FILE + "x,z,tie\n")
    assert [vote.by_model for vote in here.votes()] == [True] * 4


@pytest.mark.usefixtures("lab")
def test_only_an_exact_name_matches_a_model(here, configure):
    configure()
    here.take_text(f"{HEADER}\nKestrel,lab:heron@high,model_a\nkestrel-2,KESTREL-2 mini,tie\n")

    assert here.orders() == [{"lab:kestrel": 1, "lab:heron@high": 2}, {"kestrel-2": 1, "KESTREL-2 mini": 1}]


def test_a_listed_model_matches_while_its_catalog_is_down(here, configure, provider):
    provider.catalog_status = 400
    configure(models=[{"name": "x", "provider": "lab"}])
    here.take_text(FILE)

    assert here.orders()[0] == {"lab:x": 1, "y": 2}


@pytest.mark.usefixtures("each_engine", "lab")
def test_a_mapping_given_later_is_applied_and_stays(here, configure):
    configure()
    here.take_text(FILE)

    report = here.take_text(FILE, "X=kestrel")
    assert (report.imported, report.updated) == (0, 2)
    here.take_text(FILE + "x,z,model_b\n")
    assert here.orders() == [*[{"lab:kestrel": 1, "y": 2}] * 2, {"y": 1, "z": 1}, {"lab:kestrel": 2, "z": 1}]


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize(
    ("mapping", "cause"),
    [("x", "NAME=MODEL"), ("w=kestrel", "It has: x, y, z"), ("x=kestrl", "mean kestrel")],
)
def test_a_mapping_that_does_nothing_is_refused(here, configure, mapping, cause):
    configure()
    with pytest.raises(InvalidInputError, match=cause):
        here.take_text(FILE, mapping)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14T21:30:00Z", "2026-03-14 23:30+02:00", "2026/03/14 21:30", "2026-03-14 21:30:00 UTC"),
        *("1773523800", "1773523800000", "1773523800,0", "46095.895833", "14.03.2026 21:30"),
        *("3/14/26 9:30 PM", "14/03/2026 21:30:00", "March 14, 2026, 9:30 pm", "14-Mar-2026 22:30 +01:00"),
    ],
)
def test_spellings_of_a_time(text):
    assert read_times({text: 2}) == {text: datetime(2026, 3, 14, 21, 30, tzinfo=UTC)}


def test_one_clear_date_settles_the_others():
    assert read_times({"01/02/2026": 2, "13/02/2026": 3})["01/02/2026"].month == 2
    with pytest.raises(InvalidInputError, match=r"Line 2: .*day or the month"):
        read_times({"01/02/2026": 2})
    with pytest.raises(InvalidInputError, match=r"Line 4: .*not a time"):
        read_times({"soon": 4})


def test_real_votes(here):
    assert counts(here.take(shared_path("votes/mtbench_human_votes.csv"))) == (3355, 0)
    labelled = shared_path("votes/mtbench_gpt4_model_labelled.csv")
    assert counts(here.take(labelled, model_labelled=True)) == (2400, 0)

    human = [vote for vote in here.votes() if not vote.by_model]
    assert (len({vote.prompt_key for vote in human}), len({vote.voter for vote in human})) == (80, 65)
