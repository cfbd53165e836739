"""What a voter is shown next, and whether they can stop. It only reads, so it holds up no write."""

from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection

from arena.suites.answers import BALLOTS, pair_key
from arena.suites.deciding.by_votes import Showing, peoples_ballots, read_by_name, read_showings
from arena.suites.deciding.pairing import Count
from arena.suites.deciding.remembered import question_of
from arena.suites.deciding.sheet import Sheet
from arena.suites.deciding.trials import Trial, Trials, read_trials
from arena.suites.deciding.words import review_outlook
from arena.suites.review.pair_sampler import AnswerPair, PairSampler, fit_votes
from arena.suites.storage import Suite

DRAWN_AHEAD = 3


@dataclass(frozen=True)
class NextPairs:
    pairs: list[AnswerPair]  # to add to the voter's queue
    left: int  # that could still be shown, these included
    verdict_is_in: bool
    outlook: str = ""


def next_pairs(connection: Connection, sheet: Sheet, suite: Suite, voter_id: str) -> NextPairs:
    question, named = question_of(connection, suite), read_by_name(connection, voter_id)
    if question is None:
        return _freely(sheet, read_showings(connection, sheet), voter_id, named)
    trials = read_trials(connection, sheet, question)
    # Ended reviews alone choose the candidate, so that nothing moves during this one.
    upcoming = _for_trial(trials, trials.under_review or trials.focus, voter_id, named)
    if upcoming.left or not question.is_audition:
        return upcoming
    others = _freely(sheet, trials.shown, voter_id, named)
    return NextPairs(others.pairs, others.left, upcoming.verdict_is_in, upcoming.outlook)


def _for_trial(trials: Trials, trial: Trial, voter_id: str, named: set[str]) -> NextPairs:
    question, pairing = trials.question, trial.pairing
    own = [showing for showing in trials.shown if showing.voter_id == voter_id]
    closed = {pair_key(showing.a.id, showing.b.id) for showing in own}
    closed |= {key for key, vote in trial.people.ballots.first.items() if vote.choice != "skip"}
    read = set() if question.allows_named else trial.people.read_by_name(named)
    closed |= read
    is_wanted = trial.conclusion != "no" or question.is_audition
    coming = (found for found in pairing.differences if is_wanted and found.key not in closed)
    with_own = Count(pairing, peoples_ballots(trials.shown, question.allows_named, voter_id), question.margin)
    return NextPairs(
        [(found.current, found.candidate) for found in islice(coming, _room(own))],
        is_wanted * (len(pairing.differences) - sum(key in pairing.by_key for key in closed)),
        # With another criterion still open, the page shows this verdict in its column of people's votes.
        trial.conclusion != "undecided" or (trial.goes_by_people and with_own.conclusion != "undecided"),
        review_outlook(trial, len(read)),
    )


def _freely(sheet: Sheet, shown: list[Showing], voter_id: str, named: set[str]) -> NextPairs:
    own = [showing for showing in shown if showing.voter_id == voter_id]
    counting = (showing for showing in shown if showing.ended_at or showing.voter_id == voter_id)
    votes = [showing.vote for showing in counting if showing.choice in BALLOTS]
    board = fit_votes(votes)
    sampler = PairSampler(sheet, votes, [(showing.a, showing.b) for showing in own], named)
    left = sampler.left
    pairs = [pair for _ in range(_room(own)) if (pair := sampler.draw(board))]
    rated = (key for key, column in sheet.columns.items() if column.answers and column.contestant.rated)
    return NextPairs(pairs, left, all(str(key) in board.index for key in rated) and bool(board.good_enough()))


def _room(own: list[Showing]) -> int:
    return max(DRAWN_AHEAD - sum(showing.choice is None for showing in own), 0)
