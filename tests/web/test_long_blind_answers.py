import asyncio

from arena.voting.masking.masker import MaskStream
from tests.support.client import parts_of, text_of
from tests.support.stand_in import Answer


def is_on_the_event_loop():
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def test_a_long_text_is_never_masked_on_the_event_loop(provider, serve, monkeypatch):
    provider.script("kestrel", Answer(chunks=["I am ChatGPT, and this goes on. " * 600]))
    arena, feed, on_the_loop = serve(), MaskStream.feed, [0]

    def watched(stream, text):
        on_the_loop.append(len(text) * is_on_the_event_loop())
        return feed(stream, text)

    monkeypatch.setattr(MaskStream, "feed", watched)
    response = arena.turn("kestrel", "kestrel", blind=True)["responses"][0]

    live = arena.answer(response)
    followed = arena.get(f"/api/model-responses/{response['id']}/stream")

    masked = arena.result(response)["content"]
    assert text_of(parts_of(live.text)) == text_of(parts_of(followed.text)) == masked
    assert (len(masked) > 10_000, "ChatGPT" in masked) == (True, False)
    assert max(on_the_loop) <= 2_000
