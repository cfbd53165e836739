import pytest

from tests.support.exchange import Place
from tests.support.stand_in import Answer


@pytest.fixture
def here(tmp_path):
    """The database that this test's server and commands use."""
    return Place(tmp_path)


@pytest.fixture
def elsewhere(tmp_path):
    return Place(tmp_path / "elsewhere", f"sqlite:///{tmp_path}/elsewhere/arena.db")


@pytest.fixture
def lab(provider):
    for name in ("kestrel", "heron", "tern", "wren"):
        provider.script(name, Answer("Light scatters – ☀.", reasoning="Think."))
    provider.script("broken", Answer(status=400, error="No."))


@pytest.fixture
def cast():
    """Answers a turn and votes on it. Groups hold labels if it is blind, else models. None is "all bad"."""

    def vote(arena, models, *groups, blind=True, **fields):
        turn = arena.answered_turn(*models, blind=blind, **fields)
        by_label = [response["id"] for response in turn["responses"]]
        if blind:
            ranking = [[by_label["ABCD".index(label)] for label in group] for group in groups]
        else:
            ranking = [[by_label[models.index(name)] for name in group] for group in groups]
        reply = arena.vote(turn, **({"ranking": ranking} if ranking else {"allBad": True}))
        assert reply.status_code == 200, reply.text
        return turn

    return vote
