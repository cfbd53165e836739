import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Case, Message
from arena.providers import FREE, InputSize, Price, Usage, estimate_tokens
from arena.providers.published_prices import has_published_prices, published_prices
from arena.settings import Provider

SONNET = Price(*map(Decimal, ("3", "15", "0.3", "3.75", "6")))
TIERED = Price(Decimal(1), Decimal(2), long_prompts=((1000, Price(Decimal(10), Decimal(20))),))
ANTHROPIC = Provider("anthropic", "anthropic", "https://api.anthropic.com/v1")
OPENAI = Provider("openai", "openai", "https://api.openai.com/v1")


@pytest.mark.parametrize(
    ("price", "usage", "cost"),
    [
        (SONNET, Usage(1000, 100, reasoning_tokens=150), "0.0045"),
        (SONNET, Usage(4568, 7, cache_read_tokens=4565), "0.0014835"),
        (SONNET, Usage(4568, 7, cache_write_tokens=4565), "0.01723275"),
        (SONNET, Usage(4568, 7, cache_write_tokens=4565, cache_write_1h_tokens=4565), "0.027504"),
        (SONNET, Usage(1000), None),
        (TIERED, Usage(1000, 0, cache_read_tokens=500), "0.001"),
        (TIERED, Usage(1001, 1), "0.01003"),
        (FREE, Usage(1000, 1000), "0"),
    ],
)
def test_cost(price, usage, cost):
    assert price.cost(usage) == (cost and Decimal(cost))


def test_the_worst_case_takes_only_rates_that_could_apply():
    assert SONNET.worst_case(1000, 100) == Decimal("0.0075")
    assert TIERED.worst_case(1000, 100) == Decimal("0.0012")


rates = st.decimals(0, 100, places=3)
flat_prices = st.builds(Price, rates, rates, *[st.none() | rates] * 5)
counts = st.integers(0, 5000)


@given(flat_prices, flat_prices, flat_prices, st.builds(Usage, *[counts] * 6), counts, counts)
def test_no_usage_within_the_bounds_costs_more_than_the_worst_case(base, long, night, usage, size, spare):
    price = Price(**vars(base) | {"long_prompts": ((size, long),), "by_hour": (night,)})
    assert 0 <= price.cost(usage) <= price.worst_case(usage.input_tokens + spare, usage.output_tokens)


def test_only_a_price_with_nothing_to_pay_is_free():
    assert FREE.is_free
    assert not Price(FREE.input, FREE.output, per_request=Decimal("0.01")).is_free
    assert not Price(FREE.input, FREE.output, by_hour=(SONNET,)).is_free


def test_the_ledger_form_is_exact_json():
    steps = [{"above": 1000, "input": "10", "output": "20"}]
    assert json.loads(json.dumps(TIERED.as_json())) == {"input": "1", "output": "2", "long_prompts": steps}


def test_the_input_bound_counts_bytes():
    case = Case((Message("user", "你好🌍"), Message("assistant", "ab")), system="c")
    assert InputSize.of(case).text_bound == 13 + 3 * 16 + 256


@pytest.mark.parametrize(
    ("text", "tokens"), [("", 0), ("word" * 100, 100), ("слов" * 100, 200), ("语" * 100, 100)]
)
def test_the_estimate_knows_other_scripts(text, tokens):
    assert estimate_tokens(text) == tokens


def test_published_prices_match_whole_ids_only():
    prices = published_prices(
        ANTHROPIC, ["claude-haiku-5-5", "claude-opus-4-5-20251101", "claude-haiku-4-5-max"]
    )
    assert list(prices) == ["claude-haiku-5-5", "claude-opus-4-5-20251101"]
    assert prices["claude-haiku-5-5"].cost(Usage(100_000, 0)) == Decimal("0.01")
    assert prices["claude-haiku-5-5"].cost(Usage(200_000, 0)) == Decimal("0.1")
    assert list(published_prices(OPENAI, ["gpt-4o-2024-08-06", "gpt-4o-next", "whisper-1"])) == [
        "gpt-4o-2024-08-06"
    ]


def test_published_prices_are_not_for_other_servers():
    assert has_published_prices(OPENAI)
    assert not has_published_prices(Provider("openai", "openai", "https://llm.example/v1"))
