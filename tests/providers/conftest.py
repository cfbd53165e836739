import pytest

from arena.providers import ProviderError, Reply
from arena.providers import client as client_module
from arena.providers.client import ProviderClient
from arena.settings import Provider
from tests.support.requests import asking
from tests.support.stand_in import StandIn


@pytest.fixture
def stand_in():
    with StandIn() as provider:
        yield provider


@pytest.fixture
def provider_of(stand_in):
    def make(kind="openai", **fields):
        usual = {"base_url": stand_in.url, "api_key_env": "LAB_KEY", "api_key": "sk-lab-4f9a81c7d2e6b3"}
        return Provider("lab", kind, **usual | fields)

    return make


@pytest.fixture
def ask(stand_in, provider_of, monkeypatch):
    """One call to a model scripted with those answers. Returns the reply and the error, if any."""
    monkeypatch.setattr(client_module, "RETRY_WAITS_SECONDS", (0, 0))

    async def call(*answers, kind="openai", provider=None, request=None, reply=None, silence=10):
        request = request or asking()
        reply = reply or Reply()
        stand_in.script(request.model.id, *answers)
        client = ProviderClient(silence)
        try:
            await client.stream(provider or provider_of(kind), request, reply)
        except ProviderError as error:
            return reply, error
        finally:
            await client.close()
        return reply, None

    return call
