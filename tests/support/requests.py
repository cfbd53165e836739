"""What a provider is asked, in tests that call one directly."""

from arena.core import Case
from arena.providers import Model, Request


def asking(case=None, max_tokens=4000, effort=None, **model_facts):
    model = Model("lab", "kestrel", "Kestrel", **model_facts)
    return Request(model, case or Case.of("Hi"), max_tokens, effort)
