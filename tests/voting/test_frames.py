from hypothesis import given
from hypothesis import strategies as st

from arena.voting.blindness import FRAME_CHARACTERS, EvenFrames


@given(st.lists(st.text(min_size=1, max_size=200)))
def test_any_chunking_gives_the_same_frames(chunks):
    frames, text = EvenFrames(), "".join(chunks)

    sent = [frame for chunk in chunks for frame in frames.tick(chunk)] + frames.flush("")

    assert sent == [text[at : at + FRAME_CHARACTERS] for at in range(0, len(text), FRAME_CHARACTERS)]


def test_a_burst_is_spread_and_a_stalled_remainder_still_arrives():
    frames = EvenFrames()

    ticks = [frames.tick("x" * 243), *(frames.tick("") for _ in range(10))]

    assert len(ticks[0]) < 15
    assert "".join(frame for tick in ticks for frame in tick) == "x" * 243
