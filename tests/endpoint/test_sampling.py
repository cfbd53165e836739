from sqlalchemy import select

from arena.store.tables import contestants, responses, threads, turns
from tests.support.client import eventually
from tests.support.endpoint import HI, PNG, WEATHER, ask, looking_at, stored
from tests.support.logs import png_url
from tests.support.voting import command


def saying(text):
    return [{"role": "user", "content": text}]


def sampled():
    query = select(threads.c.title, turns.c.prompt, turns.c.system_prompt).join_from(turns, threads)
    return [tuple(row) for row in stored(query.order_by(turns.c.position))]


def test_only_prompts_that_stand_alone_are_kept(each_engine, connect):
    client = connect(endpoint={"sample_rate": 1, "sample_suite": "Live"})
    ask(client, messages=looking_at(PNG))
    ask(client, tools=[WEATHER])
    ask(client, messages=[*HI, {"role": "tool", "tool_call_id": "call_0", "content": "A secret."}])
    ask(client, messages=[*HI, {"role": "assistant", "content": "Hello."}, *HI])
    ask(client, messages=saying("long " * 4001))
    ask(client, "arena/auto", [{"role": "developer", "content": "Be brief."}, *saying("Why?")], stream=True)
    assert eventually(sampled) == [("Live", "Why?", "Be brief.")]


def test_sampling_passes_over_repeats_and_stops_at_its_limit(connect):
    client = connect(endpoint={"sample_rate": 1, "sample_limit": 2})
    for text in ("One", "One", "Two", "Three"):
        ask(client, messages=saying(text))
    ask(client, tools=[WEATHER])  # its booking is written after the last sample
    assert sampled() == [("Live traffic", "One", None), ("Live traffic", "Two", None)]


def test_whole_requests_are_kept_with_the_answer_that_was_served(each_engine, connect):
    client = connect(endpoint={"sample_rate": 1, "sample_whole": True})
    messages = [{"role": "system", "content": "Be brief."}, *looking_at(png_url())]
    served = ask(client, messages=messages, tools=[WEATHER], temperature=0.5, stream=True)
    eventually(sampled)
    (case,) = command("suite", "cases", "Live traffic", "--json")["cases"]

    assert (case["system"], case["sampling"], len(case["tools"])) == ("Be brief.", {"temperature": 0.5}, 1)
    assert "attachment:" in str(case["messages"])
    answers = select(contestants.c.name, responses.c.content).join_from(responses, contestants)
    assert stored(answers) == [("logged", served.choices[0].message.content)]
