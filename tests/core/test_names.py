import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Contestant, Variant, find_named, name_all, nearest_names
from arena.errors import InvalidInputError

NAMED = list(
    name_all(
        {
            1: Contestant("lab", "heron", None, "Heron"),
            2: Contestant("cloud", "heron", None, "Heron"),
            3: Contestant("lab", "kestrel-2", "high", "Kestrel 2"),
            4: Contestant("lab", "kestrel-2", None, "Kestrel 2"),
            5: Contestant("", "Old Tern", None, "Old Tern"),
        }
    ).values()
)


def test_a_name_grows_only_as_far_as_it_must():
    assert [(each.handle, each.label) for each in NAMED] == [
        ("lab:heron", "lab:Heron"),
        ("cloud:heron", "cloud:Heron"),
        ("kestrel-2@high", "Kestrel 2 (high effort)"),
        ("kestrel-2", "Kestrel 2"),
        ("Old Tern", "Old Tern"),
    ]


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("lab:kestrel-2@high", "kestrel-2@high"),
        ("kestrel 2 (HIGH effort)", "kestrel-2@high"),
        ("Kestrel 2", "kestrel-2"),
        (" old tern ", "Old Tern"),
        ("cloud:heron", "cloud:heron"),
    ],
)
def test_a_contestant_is_found_by_id_or_by_shown_name(typed, model):
    assert find_named(typed, NAMED).handle == model


def test_an_ambiguous_name_lists_the_choices():
    with pytest.raises(InvalidInputError, match="Write cloud:heron or lab:heron"):
        find_named("heron", NAMED)


def test_a_miss_has_neighbours():
    assert find_named("kestrl-2", NAMED) is None
    assert nearest_names("kestrl-2", {named.label: named.handle for named in NAMED})[0] == "kestrel-2"


TEXTS = st.sampled_from(["a", "A", "p:a", "a@low", "p:a@low", "a (low effort)", "p:a (imported)"])
CONTESTANTS = st.builds(
    Contestant,
    st.sampled_from(["", "p", "q"]),
    TEXTS,
    st.sampled_from([None, "low"]),
    TEXTS,
    st.none() | st.builds(Variant, TEXTS),
    st.sampled_from([None, "s", "t"]),
)


@given(st.lists(CONTESTANTS, max_size=12, unique=True))
def test_no_two_share_a_name_and_each_is_found_again(contestants):
    named = list(name_all(dict(enumerate(contestants))).values())

    assert len({each.label for each in named}) == len({each.handle for each in named}) == len(contestants)
    assert [find_named(each.handle, named) for each in named] == named
