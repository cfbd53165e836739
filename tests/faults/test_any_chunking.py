"""From a provider's bytes to what the page is sent, it makes no difference where a stream is cut."""

from itertools import pairwise

from hypothesis import example, given, settings
from hypothesis import strategies as st

from arena.core.output import MASK
from arena.threads import streaming
from tests.support.client import parts_of, text_of
from tests.support.stand_in import Answer, openai_stream

PIECES = st.sampled_from(
    [
        *("I am Claude", ", made by Anthropic", "GPT-4o", "kestrel-2", "Llama 3", "a llama", "我是通义千问"),
        *(
            "<think>",
            "</think>",
            "\n\n",
            "\r\n",
            " ",
            ". ",
            "```py\n",
            "\n```",
            "**",
            "$x^2$",
            "- ",
            "<b>",
            "🌍",
        ),
    ]
)
CUTS = st.lists(st.integers(0, 10_000), max_size=30)


def cut(whole, places):
    edges = sorted({0, len(whole), *(place % len(whole) for place in places)})
    return [whole[start:end] for start, end in pairwise(edges)]


def test_the_same_text_masking_and_html(provider, serve, monkeypatch):
    monkeypatch.setattr(streaming, "TICK_SECONDS", 0.001)
    provider.script("kestrel-2")
    arena = serve()

    def shown(response, answer):
        provider.script("kestrel-2", answer)
        reply = arena.post("/api/model-responses?html=true", json={"responseId": response["id"]})
        parts = parts_of(reply.text)
        restart = max((at for at, part in enumerate(parts) if part["type"] == "data-restart"), default=0)
        (final,) = (part["data"] for part in parts if part["type"] == "data-response")
        assert text_of(parts[restart:]) == final["content"]
        return final["content"], final["html"], final["status"]

    @settings(max_examples=40)
    @given(st.lists(PIECES, min_size=1, max_size=12).map("".join), CUTS, CUTS, st.booleans())
    @example("I am Claude, **kestrel-2** 🌍", range(40), range(0, 3000, 97), True)
    def check(text, text_cuts, byte_cuts, blind):
        opening, pieces, closing = openai_stream(Answer(), "kestrel-2", cut(text, text_cuts))
        body = b"".join([opening, *pieces, closing])
        first, second = arena.turn("kestrel-2", "kestrel-2", blind=blind)["responses"]

        whole = shown(first, Answer(chunks=[text]))

        assert shown(second, Answer(raw=cut(body, byte_cuts), delay=0.002)) == whole
        if text.startswith("I am Claude,") and "think>" not in text:
            assert (MASK in whole[0]) == blind

    check()
