"""A vote counts once, however many files hold it, and equal votes are not taken for one."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from arena.errors import InvalidInputError
from arena.store.tables import comparisons, votes
from tests.support.exchange import HEADER
from tests.support.voting import command

START = datetime(2026, 3, 14, 9, tzinfo=UTC)
WINNERS = ("model_a", "model_b", "tie")
COLUMNS = {
    "prompt": lambda number: f"Prompt {number}",
    "prompt_id": lambda number: number % 7,
    "voter": lambda number: f"voter {number % 3}",
    "time": lambda number: (START + timedelta(seconds=7 * number)).isoformat(),
    "date": lambda number: (START + timedelta(days=number // 50)).date(),
    "id": lambda number: number,
    "vote_id": lambda number: f"{number:012x}",
}
KNOWN_ONE_BY_ONE = ["prompt,voter,time", "time", "id", "vote_id", "id,time", "prompt,voter,date"]


def text_of(numbers, columns, seed=0, **spellings):
    rows = (
        ["x", "y", random.Random(f"{seed} {number}").choice(WINNERS)]
        + [str((COLUMNS | spellings)[column](number)) for column in columns.split(",")]
        for number in numbers
    )
    return "\n".join([f"{HEADER},{columns}", *map(",".join, rows)])


def added(place, *texts):
    return [place.take_text(text, name=f"{at}.csv").imported for at, text in enumerate(texts)]


@pytest.mark.parametrize("columns", [*KNOWN_ONE_BY_ONE, "prompt,date", "prompt"])
def test_a_row_on_top_and_overlapping_exports_add_only_what_is_new(here, columns):
    exports = (range(39, -1, -1), range(40, -1, -1), range(500), range(100, 600))

    assert added(here, *(text_of(numbers, columns) for numbers in exports)) == [40, 1, 459, 100]


@pytest.mark.parametrize("columns", KNOWN_ONE_BY_ONE)
def test_any_exports_of_one_history_store_each_vote_once(here, columns):
    draw, seen = random.Random(columns), set()
    for _ in range(8):
        start = draw.randrange(60)
        numbers = list(range(start, start + draw.randint(1, 30)))
        draw.shuffle(numbers)
        expected = len(set(numbers) - seen)
        seen.update(numbers)

        assert here.take_text(text_of(numbers, columns)).imported == expected
    assert here.count(votes) == len(seen)


@pytest.mark.parametrize("columns", ["prompt,voter,time", "id,time", "vote_id,prompt", "id"])
def test_rows_are_known_against_keys_that_hold_no_id(each_engine, here, columns):
    """The first release read no ids, and its keys end in the row's number."""
    first = text_of(range(500), columns)
    here.take_text(first, columns=["id="])

    assert added(here, first, text_of(range(100, 600), columns), text_of(range(50, 610), columns)) == [
        0,
        100,
        10,
    ]


def test_a_row_on_top_of_bare_rows_whose_ids_were_not_kept(here):
    here.take_text(text_of(range(39, -1, -1), "id"), columns=["id="])

    assert added(here, *[text_of(range(40, -1, -1), "id")] * 2) == [1, 0]


def test_the_keys_of_the_first_release_are_still_understood(here):
    text = f"{HEADER},prompt,voter,time\nx,y,tie,Why?,Ann,2026-03-14 09:30:41\n"
    here.take_text(text)

    assert here.rows(comparisons.select())[0].key == "file::1b13ef45c5e32d31:1b13ef45c5e32d31:1"


@pytest.mark.parametrize("columns", ["id", "id,prompt", "prompt,date", "date", "prompt_id"])
def test_another_persons_file_with_the_same_numbers_prompts_or_day_counts_whole(here, columns):
    assert added(here, *(text_of(range(40), columns, seed) for seed in range(4))) == [40] * 4


def test_the_report_tells_of_equal_rows_that_count_twice(here):
    here.take_text(f"{HEADER},prompt\nx,y,tie,Why?\nx,y,tie,How?\n")

    report = here.take_text(f"{HEADER},prompt\nx,y,tie,Who?\nx,y,tie,How?\n")

    assert report.imported == 2
    assert "the same vote as 1 row" in report.notes[0]


def test_equal_votes_with_other_ids_or_seconds_are_other_votes(here):
    by_time = (f"{HEADER},time\nx,y,tie,2026-03-14 09:30:{second}" for second in (10, 11, 12, 11))
    by_id = (f"{HEADER},id,time\nx,z,tie,{name},2026-03-14 09:30" for name in "abcb")

    assert [here.take_text(text).imported for text in (*by_time, *by_id)] == [1, 1, 1, 0] * 2


def test_two_equal_rows_stay_two_votes(here):
    row = "x,y,tie,2026-03-14 09:30\n"

    assert added(here, *(f"{HEADER},time\n{row * count}" for count in (2, 1, 3))) == [2, 0, 1]


def test_ids_that_only_number_the_rows_leave_it_to_the_times(here):
    renumbered = text_of(range(40, -1, -1), "id,time", id=lambda number: 40 - number)

    assert added(here, text_of(range(40), "id,time"), renumbered) == [40, 1]


@pytest.mark.parametrize("saved", [int, round, lambda seconds: int(seconds // 60 * 60)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_spreadsheet_may_cut_or_round_the_times(here, saved, order):
    def exact(number):
        return START.timestamp() + 9.95 * number + 0.01

    whole, cut = (text_of(range(80), "time", time=spell) for spell in (exact, lambda at: saved(exact(at))))

    assert added(here, *(whole, cut)[::order]) == [80, 0]


@pytest.mark.parametrize("columns", ["prompt,voter,time", "vote_id", "id"])
def test_a_vote_whose_winner_has_changed_is_refused_until_its_import_is_undone(here, columns):
    text = text_of(range(20), columns)
    first, edited = here.take_text(text), text.replace("tie", "both_bad", 1)

    with pytest.raises(
        InvalidInputError, match=r"Line \d+: this vote was imported before, with another winner"
    ):
        here.take_text(edited)
    command("imports", "remove", first.import_id)
    assert here.take_text(edited).imported == here.count(votes) == 20


@pytest.mark.parametrize("columns", ["prompt,voter,time", "id,prompt,time"])
def test_a_vote_whose_prompt_was_edited_is_refused(here, columns):
    text = text_of(range(20), columns)
    here.take_text(text)

    with pytest.raises(InvalidInputError, match="Line 2: this vote was imported before, with other text"):
        here.take_text(text.replace("Prompt 0", "Prompt 0."))


def test_another_voter_may_share_a_battles_id_and_time(here):
    by_others = text_of(range(20), "vote_id,voter,time", 1, voter=lambda _: "Ann")

    assert added(here, text_of(range(20), "vote_id,voter,time"), by_others) == [20, 20]


def test_exports_that_were_pasted_together_count_each_id_once(here):
    report = here.take_text(text_of([*range(5), *range(3, 8)], "id"))

    assert (report.imported, report.counts) == (8, {"an earlier row has the same id and vote": 2})


def test_an_id_that_stands_for_a_question_merges_no_votes(here):
    assert here.take_text(f"{HEADER},id\nx,y,tie,1\nx,y,tie,1\nx,y,model_a,1\n").imported == 3


def test_overlapping_exports_share_their_prompt_ids(here):
    added(here, *(text_of(range(start, start + 20), "prompt_id,time") for start in (0, 10, 25)))

    assert len({vote.prompt_key for vote in here.votes()}) == 7


def test_what_an_undone_import_shared_with_a_later_one_comes_back_once(here):
    first, later = here.take_text(text_of(range(20), "time")), text_of(range(10, 30), "time")
    here.take_text(later)

    command("imports", "remove", first.import_id)

    assert added(here, later, later) == [10, 0]


def test_a_backup_adds_no_vote_that_came_here_in_another_file(here, elsewhere):
    here.take_text(text_of(range(20), "time"))
    elsewhere.take_text(text_of(range(10, 30), "time"))
    backup = here.export("backup.jsonl")

    assert [elsewhere.take(backup).imported for _ in range(2)] == [10, 0]
    assert elsewhere.count(votes) == 30
