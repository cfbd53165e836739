import hashlib
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Case, Contestant, Image, Message, Output, ToolCall, ToolDefinition, Variant
from arena.errors import InvalidInputError

ASKED = Case.of("What is this?")


def with_image(data):
    image = Image(f"data:image/png;base64,{b64encode(data).decode()}")
    return Case((Message("user", ("What is this?", image)),))


def test_a_plain_prompt_keeps_its_released_key():
    assert Case.of(" Hi \n").key == hashlib.sha256(b"Hi").hexdigest()[:32]
    assert Case.of("Hi", "Be brief.").cluster_key == Case.of("Hi").key


def test_the_key_covers_all_that_is_sent_and_nothing_else():
    sent = [
        ASKED,
        ASKED.with_(system="Be brief."),
        ASKED.with_(tools=(ToolDefinition("look"),)),
        ASKED.with_(json_output="object"),
        ASKED.with_(sampling={"temperature": 0}),
        ASKED.with_(messages=(Message("user", "Hi"), Message("assistant", "Hello"), *ASKED.messages)),
        *(with_image(bytes([number])) for number in range(100)),
    ]

    assert len({case.key for case in sent}) == len(sent)
    for case in sent:
        assert case.with_(fields={"a": "b"}, category="c", expected=1, checks=("exact",)).key == case.key


@given(st.binary())
def test_storing_an_attachment_changes_no_key(data):
    case = with_image(data)

    assert case.map_attachments(Image.by_hash).key == case.key


def test_a_variant_changes_only_what_it_declares():
    case = with_image(b"x").with_(
        system="Old", sampling={"seed": 1, "temperature": 1}, fields={"tone": "{{prompt}}"}
    )
    variant = Variant("v2", "New", "{{ tone }}: {{prompt}}", sampling={"temperature": 0})

    sent = variant.applied_to(case)

    assert (sent.system, sent.prompt, sent.images) == ("New", "{{prompt}}: What is this?", case.images)
    assert sent.sampling == {"seed": 1, "temperature": 0}
    assert Variant("same").applied_to(case) == case


@pytest.mark.parametrize(
    ("system", "messages", "sent"),
    [
        ("Own {{system}} \\1", [], "Own {{system}} \\1\nBe brief, {{name}}."),
        (None, [Message("system", "Own")], "Own\nBe brief, {{name}}."),
        ("One", [Message("system", ("Two", "Three"))], "One\n\nTwo\n\nThree\nBe brief, {{name}}."),
        (None, [], "Be brief, {{name}}."),
    ],
)
def test_a_variant_can_add_to_the_cases_own_system_prompt(system, messages, sent):
    case = Case((*messages, *ASKED.messages), system)

    assert Variant("v2", "{{ system }}\nBe brief, {{name}}.").applied_to(case) == ASKED.with_(system=sent)
    assert Variant("v2", "{{system}}").applied_to(ASKED) == ASKED


def test_a_template_names_the_field_that_is_missing():
    with pytest.raises(InvalidInputError, match='v2 names the field "tone"'):
        Variant("v2", template="{{tone}}").applied_to(ASKED)


def test_each_configuration_is_a_contestant_of_its_own():
    contestants = [
        Contestant("lab", "kestrel", "low"),
        Contestant("lab", "kestrel", "low", variant=Variant("v2", "One")),
        Contestant("lab", "kestrel", "low", variant=Variant("v2", "Two")),
        Contestant("lab", "heron", "low", variant=Variant("v2", "Two")),
        Contestant.recorded("logged", "one suite"),
        Contestant.recorded("logged", "another"),
    ]

    assert contestants[0].full_id == "lab:kestrel@low"
    assert len(set(contestants)) == len({contestant.full_id for contestant in contestants}) == 6


def test_a_tool_call_cannot_close_its_own_block():
    output = Output(tool_calls=(ToolCall("1", "say", "```\n# Hi"),))

    assert output.markdown == "````\nsay(```\n# Hi)\n````"
