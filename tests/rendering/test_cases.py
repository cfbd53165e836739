import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Case, Document, Image, Message, Output, Source, ToolCall, ToolDefinition
from arena.rendering import render, render_case, render_output, render_pair

HOSTILE = '"><script>alert(1)</script>'


def marked(html):
    return [unescape(words) for words in re.findall("<mark>(.*?)</mark>", html)]


def test_a_case_folds_all_before_the_last_question_and_shows_no_call_id():
    messages = (
        Message("user", "Hello"),
        Message("assistant", "Hi"),
        Message("user", ("Where is it?", Image("attachment:abc"))),
        Message("assistant", "", tool_calls=(ToolCall("toolu_01", "track", '{"id":7}'),)),
        Message("tool", "In Leeds", tool_call_id="toolu_01"),
    )

    html = render_case(Case(messages, "Be brief.", (ToolDefinition("track"),), expected="Leeds!"))

    folded, shown = html.rsplit("</details>", 1)
    assert re.findall("<summary>(.*?)<", folded) == ["System prompt", "1 tool", "2 earlier messages"]
    assert re.search(
        "Where is it.*/api/attachments/abc.*Calls <code>track.*Result of track.*In Leeds", shown, re.S
    )
    assert "toolu" not in html
    assert "Leeds!" not in html


def test_nothing_in_a_case_or_an_output_becomes_markup_or_is_loaded():
    call = ToolCall(HOSTILE, HOSTILE, HOSTILE)
    parts = (
        HOSTILE,
        Image(f"https://a.example/{HOSTILE}"),
        Document("attachment:abc", HOSTILE),
        Image("javascript:x"),
    )
    messages = (Message("user", parts, HOSTILE), Message("assistant", HOSTILE, tool_calls=(call,)))
    case = Case(
        messages, HOSTILE, (ToolDefinition(HOSTILE, HOSTILE, {HOSTILE: 1}),), sampling={"stop": HOSTILE}
    )
    sources = (Source("javascript:x", HOSTILE), Source(f"https://a.example/{HOSTILE}"))

    html = render_case(case) + render_output(Output(HOSTILE, tool_calls=(call,), sources=sources))

    assert not re.search('<script|<img|href="javascript', html)


def test_an_output_shows_its_sources_and_how_it_ended():
    html = render_output(Output("So", sources=(Source("https://a.example/", "A paper"),), finish="refusal"))

    assert re.search('href="https://a.example/".*A paper.*content filter', html)


@pytest.mark.parametrize(
    ("a", "b", "in_a", "in_b"),
    [
        ("Your refund of **$41** is on its way.", "Your refund of **$14** is on its way.", ["41"], ["14"]),
        (
            "You can & may return it this week.",
            "You can not ever & may return it this week.",
            [],
            ["not ever"],
        ),
        ("返品は三十日以内に可能です。", "返品は六十日以内に可能です。", ["三"], ["六"]),
        ("Light scatters in air.", "Short waves bend most.", [], []),
    ],
)
def test_differences_are_marked_only_where_two_answers_are_nearly_alike(a, b, in_a, in_b):
    assert list(map(marked, render_pair(Output(a), Output(b)))) == [in_a, in_b]


def test_tool_calls_differ_by_their_values_and_not_by_their_spacing():
    a, b = (
        Output(tool_calls=(ToolCall("", "pay", text),))
        for text in ('{"to":"Al","sum":4}', '{"sum": 5, "to": "Al"}')
    )

    assert list(map(marked, render_pair(a, b))) == [["4"], ["5"]]


_TEXTS = st.lists(
    st.sampled_from(["a ", "b ", "<", "&", "**", "`", "\n\n", "$x$", "[l](https://a.example/>)"])
).map("".join)


@given(_TEXTS, _TEXTS, _TEXTS)
def test_marks_change_nothing_else_and_take_no_side(common, one, other):
    a, b = Output(common + one), Output(common + other)

    pair = render_pair(a, b)

    assert [re.sub("</?mark>", "", html) for html in pair] == [render_output(a), render_output(b)]
    assert render_pair(b, a) == pair[::-1]


@pytest.mark.parametrize("text", ["**注意：**これは", "これは**「重要」**です", "**주의:**이것은"])
def test_emphasis_needs_no_space_in_scripts_that_set_none(text):
    assert "<strong>" in render(text)
    assert "*" not in render(text)
