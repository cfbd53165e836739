"""Voted prompts like a new one. Their text is read when asked for, so what was deleted cannot show."""

from collections import Counter

import numpy as np
from sqlalchemy import Connection, func, select

from arena import words
from arena.accounts import Person
from arena.routing.decision import PastResult, Similar
from arena.routing.learning import likeness, terms_of
from arena.routing.router_model import RouterModel
from arena.store.tables import comparisons, threads, turns

_SHOWN, _SHORTLIST, _MOST_COMPARISONS = 3, 60, 2_000
_LEAST_LIKENESS = 0.1
_EXCERPT_CHARACTERS = 300


def similar_prompts(
    connection: Connection, router_model: RouterModel, prompt: str, asker: Person
) -> list[Similar]:
    """Only from the asker's own comparisons and, for an admin, from imported vote files."""
    terms, pairs = terms_of(prompt), router_model.learned.pairs
    rows = np.flatnonzero(np.isin(pairs.prompt, router_model.sketches.nearest(terms, _SHORTLIST)))[
        -_MOST_COMPARISONS:
    ]
    text = func.coalesce(comparisons.c.prompt, turns.c.prompt)
    is_from_a_file = (comparisons.c.source == "import") & comparisons.c.turn_id.is_(None)
    is_own = func.coalesce(threads.c.owner_id, comparisons.c.voter_id) == asker.id
    found = connection.execute(
        select(comparisons.c.id, text)
        .select_from(comparisons.outerjoin(turns).outerjoin(threads))
        .where(comparisons.c.id.in_(router_model.comparisons[rows].tolist()), text.is_not(None))
        .where(~comparisons.c.hidden, is_from_a_file | is_own if asker.is_admin else is_own)
    )
    by_text: dict[str, list[int]] = {}
    for comparison_id, voted in found:
        by_text.setdefault(voted, []).append(comparison_id)
    alike = sorted(
        ((likeness(terms, terms_of(text), router_model.sketches.rarity), text) for text in by_text),
        reverse=True,
    )
    return [
        Similar(words.excerpt(voted, _EXCERPT_CHARACTERS), value, _records(router_model, by_text[voted]))
        for value, voted in alike[:_SHOWN]
        if value >= _LEAST_LIKENESS
    ]


def _records(router_model: RouterModel, comparison_ids: list[int]) -> list[PastResult]:
    pairs = router_model.learned.pairs.take(np.flatnonzero(np.isin(router_model.comparisons, comparison_ids)))
    results = Counter([*zip(pairs.a, pairs.score, strict=True), *zip(pairs.b, 1 - pairs.score, strict=True)])
    records = (
        PastResult(pairs.contestants[at], results[at, 1], results[at, 0.5], results[at, 0])
        for at in np.union1d(pairs.a, pairs.b)
    )
    return sorted(records, key=lambda result: result.losses - result.wins)
