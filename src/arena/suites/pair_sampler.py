"""Chooses the two answers that a voter should compare next."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations

from arena import ranking
from arena.suites.answers import BALLOTS, PairVote, StoredAnswer, pair_key

SECOND_OPINION_SHARE = 0.2  # agreement can only be measured on pairs that two people have seen

AnswerPair = tuple[StoredAnswer, StoredAnswer]

_random = random.SystemRandom()


def fit_votes(votes: Iterable[PairVote]) -> ranking.Board:
    """Contestants go by their ids."""

    def as_vote(vote: PairVote) -> ranking.RankedVote:
        places = BALLOTS[vote.choice].places
        answers = [
            ranking.PlacedAnswer(str(answer.contestant_id), places.get(at))
            for at, answer in enumerate(vote[:2])
        ]
        return ranking.RankedVote(answers, vote.a.turn_id)

    return ranking.fit(ranking.Pairs.from_votes(map(as_vote, votes)))


class PairSampler:
    """`shown` is all that this voter was ever shown; `read_by_name` the answers that a report named."""

    def __init__(
        self,
        answers: Iterable[StoredAnswer],
        votes: Collection[PairVote],
        shown: Collection[AnswerPair],
        read_by_name: Collection[str],
    ) -> None:
        self._by_contestant: dict[int, dict[str, StoredAnswer]] = defaultdict(dict)
        for answer in answers:
            self._by_contestant[answer.contestant_id][answer.turn_id] = answer
        self._read_by_name = read_by_name
        self._shown: dict[tuple[int, int], set[str]] = defaultdict(set)
        self._own_uses = Counter[str]()
        for pair in shown:
            self._note(pair)
        self._uses = Counter(vote.a.turn_id for vote in votes)
        self._voted = {pair_key(vote.a.id, vote.b.id) for vote in votes}
        self._open = {
            rivals: turn_ids
            for rivals in combinations(sorted(self._by_contestant), 2)
            if (turn_ids := self._open_prompts(rivals))
        }

    @property
    def left(self) -> int:
        return sum(map(len, self._open.values()))

    def draw(self, board: ranking.Board, first: tuple[int, int] | None) -> AnswerPair | None:
        """In random order. The contestants in `first` go before all others while they have a prompt left."""
        if not self._open:
            return None
        rivals = (min(first), max(first)) if first else None
        if rivals is None or rivals not in self._open:
            values = ranking.pair_values(board, [(str(a), str(b)) for a, b in self._open])
            # Drawn, not maximised: a voter who knows the board must not know who is on the screen.
            (rivals,) = _random.choices(list(self._open), [value**2 + 1e-12 for value in values])
        turn_id = self._prompt_for(rivals)
        self._open[rivals].remove(turn_id)
        if not self._open[rivals]:
            del self._open[rivals]
        a, b = _random.sample([self._by_contestant[rival][turn_id] for rival in rivals], 2)
        self._note((a, b))
        return a, b

    def _note(self, pair: AnswerPair) -> None:
        low, high = sorted(answer.contestant_id for answer in pair)
        self._shown[low, high].add(pair[0].turn_id)
        self._own_uses[pair[0].turn_id] += 1

    def _open_prompts(self, rivals: tuple[int, int]) -> set[str]:
        one, other = (self._by_contestant[rival] for rival in rivals)
        named = self._read_by_name
        turn_ids = (one.keys() & other.keys()) - self._shown[rivals]
        return {
            turn_id for turn_id in turn_ids if one[turn_id].id not in named or other[turn_id].id not in named
        }

    def _prompt_for(self, rivals: tuple[int, int]) -> str:
        one, other = (self._by_contestant[rival] for rival in rivals)
        fewest = min(self._own_uses[turn_id] for turn_id in self._open[rivals])
        freshest = [turn_id for turn_id in self._open[rivals] if self._own_uses[turn_id] == fewest]
        if _random.random() < SECOND_OPINION_SHARE:
            voted = [
                turn_id for turn_id in freshest if pair_key(one[turn_id].id, other[turn_id].id) in self._voted
            ]
            freshest = voted or freshest
        fewest = min(self._uses[turn_id] for turn_id in freshest)
        return _random.choice([turn_id for turn_id in freshest if self._uses[turn_id] == fewest])
