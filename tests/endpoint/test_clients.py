"""The common client packages, unchanged, through a tool loop against each wire format."""

import asyncio
import json
import os
from functools import cache

import pytest

from tests.support.endpoint import WEATHER
from tests.support.stand_in import Answer

pytestmark = pytest.mark.slow

QUESTION, REPLY = "How cold is Oslo?", "It is -3 in Oslo."
SIGNATURE, THOUGHT = "c2lnbmVk", "I should look it up."
# What each provider must get back with the tool's result.
WANTED = {
    "openai": "-3 degrees",
    "openai-responses": SIGNATURE,
    "anthropic": SIGNATURE,
    "gemini": SIGNATURE,
    "deepseek": THOUGHT,
    "ollama": THOUGHT,
}


@cache
def event_loop():
    """One for all tests, since the Agents SDK keeps its connections for the life of the process."""
    return asyncio.new_event_loop()


def weather(city: str) -> str:
    """The weather in a city."""
    assert city == "Oslo"
    return "-3 degrees"


def openai_chat(stream):
    import openai

    messages = [{"role": "user", "content": QUESTION}]
    with openai.OpenAI() as client:
        while True:
            asked = {"model": "kestrel", "messages": messages, "tools": [WEATHER]}
            if stream:
                with client.chat.completions.stream(**asked) as events:
                    message = events.until_done().current_completion_snapshot.choices[0].message
            else:
                message = client.chat.completions.create(**asked).choices[0].message
            if not message.tool_calls:
                return message.content
            (call,) = message.tool_calls
            result = weather(**json.loads(call.function.arguments))
            messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]


def openai_responses(stream):
    import openai

    items = [{"role": "user", "content": QUESTION}]
    with openai.OpenAI() as client:
        while True:
            asked = {
                "model": "kestrel",
                "input": items,
                "tools": [{"type": "function", **WEATHER["function"]}],
            }
            if stream:
                with client.responses.stream(**asked) as events:
                    response = events.get_final_response()
            else:
                response = client.responses.create(**asked)
            openai.types.responses.Response.model_validate(response.model_dump(warnings=False))
            if (call := response.output[-1]).type != "function_call":
                return response.output_text
            result = weather(**json.loads(call.arguments))
            items += [
                *response.output,
                {"type": "function_call_output", "call_id": call.call_id, "output": result},
            ]


def anthropic_sdk(stream):
    import anthropic

    messages = [{"role": "user", "content": QUESTION}]
    tool = {"name": "weather", "input_schema": WEATHER["function"]["parameters"]}
    with anthropic.Anthropic() as client:
        while True:
            asked = {"model": "kestrel", "max_tokens": 2000, "messages": messages, "tools": [tool]}
            if stream:
                with client.messages.stream(**asked) as events:
                    message = events.get_final_message()
            else:
                message = client.messages.create(**asked)
            last = message.content[-1]
            if message.stop_reason != "tool_use":
                return last.text
            result = {"type": "tool_result", "tool_use_id": last.id, "content": weather(**last.input)}
            messages += [
                {"role": "assistant", "content": message.content},
                {"role": "user", "content": [result]},
            ]


def pydantic_ai_with(prefix):
    async def run(stream):
        from pydantic_ai import Agent

        async def read_all(_, events):
            async for _ in events:
                pass

        async with Agent(f"{prefix}:kestrel", tools=[weather]) as agent:
            return (await agent.run(QUESTION, event_stream_handler=read_all if stream else None)).output

    return lambda stream: event_loop().run_until_complete(run(stream))


def agents_sdk(stream):
    import agents

    async def run():
        agent = agents.Agent("forecaster", model="kestrel", tools=[agents.function_tool(weather)])
        if not stream:
            return (await agents.Runner.run(agent, QUESTION)).final_output
        result = agents.Runner.run_streamed(agent, QUESTION)
        async for _ in result.stream_events():
            pass
        return result.final_output

    agents.set_tracing_disabled(True)
    return event_loop().run_until_complete(run())


def langchain_loop(model):
    messages, model = [("user", QUESTION)], model.bind_tools([weather])
    while (message := model.invoke(messages)).tool_calls:
        (call,) = message.tool_calls
        messages += [
            message,
            {"role": "tool", "tool_call_id": call["id"], "content": weather(**call["args"])},
        ]
    return message.text


def langchain_openai(stream):
    from langchain_openai import ChatOpenAI

    return langchain_loop(ChatOpenAI(model="kestrel", streaming=stream))


def langchain_anthropic(stream):
    from langchain_anthropic import ChatAnthropic

    return langchain_loop(ChatAnthropic(model="kestrel", streaming=stream))


CLIENTS = {
    "openai, chat": openai_chat,
    "openai, responses": openai_responses,
    "anthropic": anthropic_sdk,
    "pydantic-ai, openai": pydantic_ai_with("openai"),
    "pydantic-ai, anthropic": pydantic_ai_with("anthropic"),
    "agents": agents_sdk,
    "langchain, openai": langchain_openai,
    "langchain, anthropic": langchain_anthropic,
}


@pytest.mark.parametrize("kind", WANTED)
def test_each_client_finishes_a_tool_loop(connect, provider, monkeypatch, subtests, kind):
    def answer(body):
        if "-3 degrees" not in json.dumps(body):
            calls = [("weather", ['{"city": ', '"Oslo"}'])]
            return Answer(
                "Let me look.", reasoning=THOUGHT, signature=SIGNATURE, tool_calls=calls, finish="tool_calls"
            )
        return Answer(REPLY) if WANTED[kind] in json.dumps(body) else Answer(status=400, error="Not signed.")

    server = connect(kind).raw
    provider.script("kestrel", answer)
    for name in [
        name
        for name in os.environ
        if name.lower().endswith("_proxy") or (name.startswith("LANG") and "_" in name)
    ]:
        monkeypatch.delenv(name)
    for name, value in {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "ANTHROPIC_BASE_URL": server.url,
        "OPENAI_API_KEY": "unused",
        "ANTHROPIC_API_KEY": "unused",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
    }.items():
        monkeypatch.setenv(name, value)
    for name, loop in CLIENTS.items():
        for stream in (False, True):
            with subtests.test(name, stream=stream):
                provider.requests.clear()
                assert (loop(stream), len(provider.requests)) == (REPLY, 2)
