"""What a voter is shown next, and whether they can stop. It only reads, so it holds up no write."""

from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection

from arena.deciding import Question, Trial
from arena.suites import ballots
from arena.suites.answers import BALLOTS, PairVote, pair_key
from arena.suites.ballots import Showing
from arena.suites.decisions import assess
from arena.suites.review.pair_sampler import AnswerPair, PairSampler, fit_votes
from arena.suites.sheet import Sheet

DRAWN_AHEAD = 3


@dataclass(frozen=True)
class NextPairs:
    pairs: list[AnswerPair]  # to add to the voter's queue
    left: int  # that could still be shown, these included
    verdict_is_in: bool
    outlook: str = ""


def next_pairs(connection: Connection, sheet: Sheet, question: Question | None, voter_id: str) -> NextPairs:
    shown = ballots.read_showings(connection, sheet.suite_id)
    own = [showing for showing in shown if showing.voter_id == voter_id]
    room = max(DRAWN_AHEAD - sum(showing.choice is None for showing in own), 0)
    if question is None:
        return _freely(sheet, shown, voter_id, ballots.read_by_name(connection, voter_id), room)
    assessment = assess(connection, sheet, question, voter_id)
    # Ended reviews alone choose the candidate, so that nothing moves during this one.
    trial = assessment.under_review or assessment.choice or [*assessment.queue, *assessment.trials][0]
    votes = ballots.peoples_votes(shown, question.allows_named, voter_id)
    with_own = trial.people.with_ballots(
        ballots.ballots_of(sheet, votes, assessment.current, trial.candidate)
    )
    order, is_read = with_own.dealing_order, assessment.read_by_name(trial)
    is_closed = is_read.copy()
    for showing in own:
        if (answer := sheet.answers.get(showing.a_id)) and answer.turn_id in with_own.pairing.place_of:
            unit = with_own.pairing.units[at := with_own.pairing.place_of[answer.turn_id]]
            is_closed[at] |= pair_key(unit.current.id, unit.candidate.id) == pair_key(*showing[:2])
    places = order[~is_closed[order]] if trial.verdict != "no" else order[:0]
    units = (with_own.pairing.units[at] for at in islice(places, room))
    is_over = "people" in trial.by and not (with_own.wants_votes or with_own.obstacle)
    return NextPairs(
        [(sheet.answers[unit.current.id], sheet.answers[unit.candidate.id]) for unit in units],
        len(places),
        trial.verdict != "undecided" or is_over,
        _outlook(trial, int(is_read.sum())),
    )


def _outlook(trial: Trial, read_by_name: int) -> str:
    """What votes can do here. It names nobody, and rests on nothing that an open review changes."""
    if trial.verdict != "undecided" or trial.people.verdict != "undecided":
        return "The suite's question needs no more votes. Its Decision tab has the answer."
    if "people" not in trial.by:
        return "Votes cannot give this suite's question a yes. They can give it a no."
    if read_by_name:
        return (
            "You have read who wrote some of these answers, so those go to other voters. If there are none, "
            "the Decision tab lets the suite's owner accept votes that are not blind."
        )
    if trial.people.obstacle or not trial.people.wants_votes:
        return "Votes alone cannot bring a yes now. The Decision tab says what could."
    return "You see only the cases where the two answers differ. This page tells you when you can stop."


def _freely(sheet: Sheet, shown: list[Showing], voter_id: str, named: set[str], room: int) -> NextPairs:
    current = [
        (PairVote(sheet.answers[showing.a_id], sheet.answers[showing.b_id], showing.choice or ""), showing)
        for showing in shown
        if showing.a_id in sheet.answers and showing.b_id in sheet.answers
    ]
    counting = (vote for vote, showing in current if showing.ended_at or showing.voter_id == voter_id)
    votes = [vote for vote in counting if vote.choice in BALLOTS]
    own = [(vote.a, vote.b) for vote, showing in current if showing.voter_id == voter_id]
    board, sampler = fit_votes(votes), PairSampler(sheet, votes, own, named)
    left = sampler.left
    pairs = [pair for _ in range(room) if (pair := sampler.draw(board))]
    rated = (
        key for key, column in sheet.columns.items() if column.answers and sheet.roster.contestants[key].rated
    )
    return NextPairs(pairs, left, all(str(key) in board.index for key in rated) and bool(board.good_enough()))
