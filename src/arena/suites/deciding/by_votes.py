"""What people's votes, or a judge's, show about one candidate."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field
from sqlalchemy import Connection, select

from arena.leaderboard.summaries import Summary
from arena.ranking import Verdict, betting
from arena.ranking.betting import Conclusion
from arena.ranking.switching import verdict_on_scores
from arena.store.tables import named_answers, showings
from arena.suites.answers import PairVote, StoredAnswer
from arena.suites.deciding.pairing import Ballots, Count
from arena.suites.deciding.sheet import Sheet
from arena.suites.judging.judges import Judgements, both_orders

VotesReason = Literal["partial", "no_answers", "few_votes", "few_cases"]

_PRIOR_VOTES = 10  # the usual tie rate weighs as much as this many of the pair's own votes


class Showing(NamedTuple):
    """A row of that table, on two answers that are still current."""

    id: str
    a: StoredAnswer
    b: StoredAnswer
    voter_id: str
    position: int
    choice: str | None
    reason: str | None
    names_read: bool
    after_reveal: bool
    ended_at: datetime | None

    @property
    def vote(self) -> PairVote:
        return PairVote(self.a, self.b, self.choice or "skip", self.voter_id, self.reason)


class VotesVerdict(Summary):
    """All of it is the candidate's, over the cases that were counted. A tie counts half."""

    verdict: Conclusion
    reason: VotesReason | None
    share: float | None
    share_lower: float
    share_upper: float
    share_needed: float
    votes: int
    wins: int
    ties: int
    losses: int
    skipped: int
    same: int = Field(description="Ties that nobody was asked about, since the outputs are the same.")
    forfeits: int = Field(description="Cases that one of the two, or both, failed through its own fault.")
    both_failed: int = Field(description="Cases that both failed. They count against a yes and against a no.")
    after_reveal: int = Field(
        default=0, description="Votes cast after an earlier review had named one of the answers."
    )
    votes_ahead: int = Field(description="Votes on cases that the count has not reached.")
    not_run: int
    more_votes: int | None
    more_cases: int | None = Field(description="To add, since the suite has too few.")
    margin_for_yes: int | None
    attempt: int
    blind: bool


def read_showings(connection: Connection, sheet: Sheet) -> list[Showing]:
    """In the order in which they became votes, and open reviews last."""
    names = ("voter_id", "position", "choice", "reason", "names_read", "after_reveal", "ended_at")
    rows = connection.execute(
        select(*showings.c["id", "a_id", "b_id"], *(showings.c[name] for name in names))
        .where(showings.c.suite_id == sheet.suite_id)
        .order_by(showings.c.ended_at.asc().nulls_last(), showings.c.position)
    )
    return [
        Showing(key, sheet.answers[a_id], sheet.answers[b_id], *rest)
        for key, a_id, b_id, *rest in rows
        if a_id in sheet.answers and b_id in sheet.answers
    ]


def read_by_name(connection: Connection, voter_id: str) -> set[str]:
    """The answers that this person has seen beside their contestant's name."""
    query = select(named_answers.c.response_id).where(named_answers.c.voter_id == voter_id)
    return set(connection.execute(query).scalars())


def peoples_ballots(
    shown: Iterable[Showing], allows_named: bool, open_review_of: str | None = None
) -> Ballots:
    return Ballots.of(
        showing.vote
        for showing in shown
        if showing.choice and (allows_named or not showing.names_read)
        if showing.ended_at or showing.voter_id == open_review_of
    )


def judges_ballots(sheet: Sheet, made: Judgements) -> Ballots:
    """A verdict that could not be read is a skip."""
    return Ballots.of(
        PairVote(sheet.answers[a], sheet.answers[b], both_orders(one, other) if one and other else "skip")
        for (a, b), one in made.items()
        if a < b and (b, a) in made and a in sheet.answers and b in sheet.answers
        for other in [made[b, a]]
    )


def verdict_of(count: Count, summary: VotesVerdict) -> Verdict:
    """In the shape of a board's verdict, with the forecast for this suite."""
    found = verdict_on_scores(count.scores, count.margin, count.conclusion)
    if summary.more_cases:
        return replace(found, reason="few_prompts")
    return replace(found, more_votes=summary.more_votes)


def votes_verdict(count: Count, attempt: int, blind: bool = True) -> VotesVerdict:
    pairing, found = count.pairing, verdict_on_scores(count.scores, count.margin, count.conclusion)
    scores = Counter(-1 if math.isnan(score) else score for _, score in count.voted)
    same = sum(at < len(count.scores) for at in pairing.same)
    is_hopeless = 0 < pairing.both_failed == len(pairing.cases)
    is_open = found.answer == "undecided" and not is_hopeless
    more_votes, more_cases = _what_it_takes(count, scores[0.5]) if is_open else (None, None)
    reasons: dict[VotesReason, object] = {
        "partial": pairing.not_run,
        "no_answers": is_hopeless,
        "few_cases": more_cases,
    }
    reason: VotesReason = next(filter(reasons.get, reasons), "few_votes")
    return VotesVerdict(
        verdict=found.answer,
        reason=reason if found.answer == "undecided" else None,
        share=found.share,
        share_lower=found.share_lower,
        share_upper=found.share_upper,
        share_needed=found.share_needed,
        votes=len(count.voted) - scores[-1],
        wins=scores[1],
        ties=scores[0.5],
        losses=scores[0],
        skipped=scores[-1],
        same=same,
        forfeits=len(count.scores) - len(count.voted) - same,
        both_failed=pairing.both_failed,
        votes_ahead=len(pairing.differences) - count.lacking - len(count.voted),
        not_run=pairing.not_run,
        more_votes=more_votes,
        more_cases=more_cases,
        margin_for_yes=betting.margin_for(found.share_lower) if found.answer == "undecided" else None,
        attempt=attempt,
        blind=blind,
    )


def _what_it_takes(count: Count, tied_votes: int) -> tuple[int | None, int | None]:
    """The votes to cast on this suite, and the cases to add to it."""
    pairing = count.pairing
    voters_tie = (tied_votes + betting.USUAL_TIE_RATE * _PRIOR_VOTES) / (len(count.voted) + _PRIOR_VOTES)
    tie_rate = pairing.same_share + (1 - pairing.same_share) * voters_tie
    end = len(count.scores) + betting.more_cases(count.scores, betting.share_needed(count.margin), tie_rate)
    votes = sum(found.at < end and found.key not in count.ballots.first for found in pairing.differences)
    return votes or min(count.lacking, 1) or None, _rounded_up(end - len(pairing.cases))


def _rounded_up(number: int) -> int | None:
    """A forecast is rough."""
    step = max(10 ** (len(str(number)) - 2), 5)
    return int(math.ceil(number / step) * step) if number > 0 else None
