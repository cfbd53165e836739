"""The work for one answer does not grow with its thread, nor with the square of its length."""

from arena.core.output import MASK
from arena.providers import Reply
from arena.threads.claims import Claim, Drafts
from tests.support.stand_in import Answer

HELD = Claim("response", "token")


def characters_saved(beats):
    drafts, reply, total = Drafts(), Reply(), 0
    for _ in range(beats):
        reply.add_text("x" * 400)
        total += sum(len(each.content) for each in drafts.due([(HELD, reply)]).values())
    return total


def test_saving_a_long_answer_takes_a_fixed_amount_a_beat():
    assert characters_saved(8000) < 8000 * 32_000


def test_a_short_answer_is_saved_at_each_beat_that_changed_it():
    drafts, reply = Drafts(), Reply()

    def beat():
        return list(drafts.due([(HELD, reply)]).values())

    reply.add_text("Hm.")
    assert (beat(), beat()) == ([("Hm.", "")], [])
    reply.recast_text_as_reasoning()
    assert beat() == [("", "Hm.")]


def test_one_turn_is_masked_as_in_its_thread(provider, serve):
    provider.script("kestrel", Answer("Use GPT-4o, not Llama 3."))
    arena = serve()
    first = arena.answered_turn("kestrel", "kestrel", blind=True, prompt="Is GPT-4o good?")
    second = arena.answered_turn(threadId=first["threadId"], blind=True, prompt="Sure?")
    arena.answered_turn(threadId=first["threadId"], blind=True, prompt="And Llama 3?")

    alone = arena.result(second["responses"][0])

    assert alone["content"] == f"Use GPT-4o, not {MASK}."
    assert alone == arena.thread(first)["rounds"][1]["responses"][0]
