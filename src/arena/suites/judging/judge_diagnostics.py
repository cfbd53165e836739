"""How far a judge can be trusted: against the people's votes, and against its known leanings."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, func, select

from arena.core import Contestant
from arena.ranking.agreement import Agreement, Scores, Share, agreement_between, scores_by_pair, share_of
from arena.store.contestants import all_contestants
from arena.store.tables import judgements, judges, responses, turns
from arena.suites.answers import SCORES, PairVote, StoredAnswer, contestants_of, pair_key
from arena.suites.judging.judges import Judge, both_orders, judgements_of
from arena.words import counted, listed, percent

_NOTABLY_LONGER = 1.1
_FIRST_WORD = re.compile(r"o(?=\d)|[a-z]{2,}")
_SAME_FAMILY = {
    "o": "gpt",
    "chatgpt": "gpt",
    "openai": "gpt",
    "gemma": "gemini",
    "meta": "llama",
    "qwq": "qwen",
}

_TIES_AGREE = 'Two ties count as agreeing, and "both bad" counts as a tie.'


@dataclass(frozen=True)
class JudgeDiagnostics:
    judge: Judge
    votes: list[PairVote]
    flipped: int  # votes that are ties because the two orders disagreed
    unreadable: int  # pairs with no vote, because a reply could not be read
    cut_off: int  # replies that ran into the output limit
    agreement: Agreement | None  # with people, on the same pairs
    longer: Share | None  # how often it chose the longer answer
    longer_by_people: Share | None  # on the same pairs
    relatives: list[str]

    @property
    def lines(self) -> list[str]:
        flips = f", of which {self.flipped:,} became ties because the verdict changed with the order"
        lines = [f"It cast {counted(len(self.votes), 'model-labelled vote')}{flips if self.flipped else ''}."]
        if self.agreement:
            return [*lines, *self.faults, f"It agrees with people {agreement_in_words(self.agreement)}"]
        unknown = "It shares no voted pair with people, so nothing shows whether it agrees with them."
        return [*lines, *self.faults, unknown]

    @property
    def faults(self) -> list[str]:
        lines = []
        if self.unreadable:
            lines.append(
                f"On {counted(self.unreadable, 'pair')} its verdict could not be read, so there is no vote."
            )
        if self.cut_off:
            lines.append(
                f"It ran into its output limit on {counted(self.cut_off, 'call')}, which the next run makes "
                "again. Give that run a higher output limit."
            )
        return lines

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.relatives:
            warnings.append(
                f"It judges its own family ({listed(self.relatives)}), which models tend to favour."
            )
        if self.votes and 2 * self.flipped >= len(self.votes):
            warnings.append("At least half of its verdicts changed with the order, so its ties show little.")
        if self.longer and self.longer.lower > 0.5:
            people = self.longer_by_people
            beside = f" On the same pairs people did {_in_words(people)}." if people else ""
            warnings.append(
                f"It follows length: it chose the longer answer {_in_words(self.longer)}.{beside}"
            )
        return warnings


def agreement_in_words(agreement: Agreement) -> str:
    whole, decided = agreement.with_ties, agreement.without_ties
    basis = f"in {counted(whole.cases, 'pair')} of votes on {counted(whole.prompts, 'prompt')}"
    sentence = f"{_in_words(whole)}, {basis}."
    if decided == whole:
        return sentence
    if decided is None:
        return f"{sentence} {_TIES_AGREE} In no pair did both choose a side."
    return f"{sentence} {_TIES_AGREE} Where neither called a tie: {_in_words(decided)}."


def scores_of(votes: Iterable[PairVote]) -> Scores:
    """Scores votes by pair. Both bad counts as a tie here, since a judge has no such verdict."""
    return scores_by_pair(
        (vote.a.turn_id, vote.a.id, vote.b.id, SCORES.get(vote.choice, 0.5)) for vote in votes
    )


def has_judgements(suite_id: str) -> ColumnElement[bool]:
    return exists().where(
        judgements.c.a_id == responses.c.id, responses.c.turn_id == turns.c.id, turns.c.thread_id == suite_id
    )


def diagnose_judges(
    connection: Connection, suite_id: str, answers: dict[str, StoredAnswer], peoples: Sequence[PairVote]
) -> list[JudgeDiagnostics]:
    """Diagnoses each judge of a suite. A model with other criteria is another judge."""
    its_responses = select(responses.c.id).join(turns).where(turns.c.thread_id == suite_id)
    used = select(judgements.c.judge_id).where(judgements.c.a_id.in_(its_responses))
    rows = connection.execute(select(judges).where(judges.c.id.in_(used)).order_by(judges.c.id)).all()
    if not rows:
        return []
    known = all_contestants(connection)
    measured = connection.execute(its_responses.add_columns(func.length(responses.c.content)))
    lengths = {row[0]: row[1] for row in measured}
    found = []
    for row in rows:
        judge, made = (
            Judge(known[row.contestant_id], row.criteria),
            judgements_of(connection, suite_id, row.id),
        )
        made = {pair: choice for pair, choice in made.items() if answers.keys() >= set(pair)}
        read = {
            (a, b): (one, other)
            for (a, b), one in made.items()
            if a < b and one and (other := made.get((b, a)))
        }
        votes = [PairVote(answers[a], answers[b], both_orders(*said)) for (a, b), said in read.items()]
        keys = {pair_key(*pair) for pair in read}
        cut_off = judgements_of(connection, suite_id, row.id, cut_off=True)
        judged = contestants_of(connection, (answers[a] for a, _ in made | cut_off if a in answers)).values()
        found.append(
            JudgeDiagnostics(
                judge,
                votes,
                sum(both_orders(*said) == "tie" and said != ("tie", "tie") for said in read.values()),
                len({pair_key(*pair) for pair, choice in made.items() if choice is None}),
                len(cut_off),
                agreement_between(scores_of(votes), scores_of(peoples)),
                _chose_longer(votes, lengths),
                _chose_longer((vote for vote in peoples if pair_key(vote.a.id, vote.b.id) in keys), lengths),
                relatives_of(judge.contestant, judged),
            )
        )
    return found


def relatives_of(judge: Contestant, judged: Collection[Contestant]) -> list[str]:
    return sorted({contestant.name for contestant in judged if _lineage(contestant) & _lineage(judge)})


def _lineage(contestant: Contestant) -> set[str]:
    """The maker before the slash, and the first word of the model's own name."""
    *makers, name = contestant.model_id.lower().split("/")
    words = (
        match[0] for part in (*makers[-1:], name) if part != "models" and (match := _FIRST_WORD.search(part))
    )
    return {contestant.model_id, *(_SAME_FAMILY.get(word, word) for word in words)}


def _chose_longer(votes: Iterable[PairVote], lengths: dict[str, int]) -> Share | None:
    decided = (
        (vote.a, vote.b) if vote.choice == "a" else (vote.b, vote.a)
        for vote in votes
        if vote.choice in ("a", "b")
    )
    sizes = ((won.turn_id, lengths[won.id], lengths[lost.id]) for won, lost in decided)
    return share_of(
        (prompt, won > lost)
        for prompt, won, lost in sizes
        if max(won, lost) >= _NOTABLY_LONGER * min(won, lost)
    )


def _in_words(share: Share) -> str:
    return (
        f"{percent(share.share)} of the time (95% interval {percent(share.lower)} to {percent(share.upper)})"
    )
