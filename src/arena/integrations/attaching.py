"""Starts the services that the settings ask for, and names the one script that a page may load from them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from urllib.parse import urlsplit

from arena.errors import SettingsError
from arena.events import Events
from arena.settings import Settings

_CLERK_HINT = (
    "Clerk's variables are set, but Arena signs in to Clerk through OpenID Connect and does not read them. "
    "In Clerk's dashboard add an OAuth application with the scopes openid, email and profile and the "
    "redirect URI {address}/sign-in/oidc/callback. Then set ARENA_OIDC_ISSUER (the Frontend API URL), "
    "ARENA_OIDC_CLIENT_ID, ARENA_OIDC_CLIENT_SECRET and ARENA_TEAM_PUBLIC_URL."
)


def check_services(settings: Settings) -> list[str]:
    """Refuses a service that is half set up. Gives what the operator should know about the rest."""
    keys, oidc, notes = settings.services, settings.oidc, []
    needed = {
        "oidc.issuer": oidc.issuer,
        "oidc.client_id": oidc.client_id,
        "ARENA_OIDC_CLIENT_SECRET": keys.oidc_client_secret,
    }
    if any(needed.values()):
        needed["team.public_url"] = settings.team.public_url
        if missing := [name for name, value in needed.items() if not value]:
            raise SettingsError(f"Signing in through OpenID Connect also needs {' and '.join(missing)}.")
        _require("oidc", "authlib", "httpx2", "itsdangerous")
    elif keys.has_clerk_variables:
        notes.append(_CLERK_HINT.format(address=settings.team.public_url or "https://YOUR-SERVER"))
    if keys.arcjet_key:
        _require("arcjet", "arcjet")
        notes.append("Arcjet is on. It is sent each prompt, to look for injection.")
    if keys.posthog_token:
        _require("posthog", "posthog")
        text = "with" if settings.posthog.send_text else "without"
        notes.append(f"PostHog is on, {text} the text of prompts and answers.")
    return notes


@asynccontextmanager
async def services_attached(settings: Settings, events: Events) -> AsyncIterator[None]:
    async with AsyncExitStack() as attached:
        if settings.is_team and settings.services.arcjet_key:
            from arena.integrations.arcjet import protect

            await protect(settings, events)
        if settings.is_team and settings.services.posthog_token:
            from arena.integrations.posthog import reporting

            await attached.enter_async_context(reporting(settings, events))
        yield


def _require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SettingsError(f'The settings turn on {extra}, which needs its extra: pip install ".[{extra}]"')


@dataclass(frozen=True)
class Replay:
    token: str  # a project token can only send events, and is meant for pages
    host: str
    shows_text: bool

    @property
    def script(self) -> str:
        return f"{self.host.replace('.i.posthog.com', '-assets.i.posthog.com')}/static/array.js"

    @property
    def policy(self) -> str:
        """What the content security policy must also allow."""
        address = urlsplit(self.host)
        is_cloud = address.netloc.endswith(".posthog.com")
        source = "https://*.posthog.com" if is_cloud else f"{address.scheme}://{address.netloc}"
        return f"script-src 'self' {source}; connect-src 'self' {source}; worker-src 'self' blob:"


def replay_of(settings: Settings) -> Replay | None:
    keys = settings.services
    if settings.is_team and settings.posthog.replay and keys.posthog_token:
        return Replay(keys.posthog_token, keys.posthog_host, settings.posthog.send_text)
    return None
