"""Signing in through an OpenID provider: the code flow with PKCE, by Authlib."""

import hmac
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError
from starlette.applications import Starlette
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import Response

from arena.accounts import OidcIdentity
from arena.errors import BlockedError
from arena.settings import Settings

logger = logging.getLogger(__name__)

PATH = "/sign-in/oidc"
_DISCOVERY = "/.well-known/openid-configuration"
_SECONDS_TO_SIGN_IN = 600
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")


class OpenIdProvider:
    def __init__(self, settings: Settings, app: Starlette) -> None:
        secret = settings.services.oidc_client_secret or ""
        self._callback = f"{settings.team.public_url}{PATH}/callback"
        self._client = OAuth().register(
            "provider",
            client_id=settings.oidc.client_id,
            client_secret=secret,
            server_metadata_url=str(settings.oidc.issuer).removesuffix(_DISCOVERY) + _DISCOVERY,
            client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256"},
        )
        # A signed cookie carries state, nonce and verifier, so any process can take the callback.
        app.add_middleware(
            SessionMiddleware,
            secret_key=hmac.new(secret.encode(), b"arena sign-in", "sha256").hexdigest(),
            session_cookie="arena_sign_in",
            max_age=_SECONDS_TO_SIGN_IN,
            path=PATH,
            https_only=settings.team.uses_tls,
        )

    async def redirect(self, request: Request) -> Response:
        with _failures_explained():
            response: Response = await self._client.authorize_redirect(request, self._callback)
        return response

    async def identity(self, request: Request) -> OidcIdentity:
        """The provider's tokens are not kept."""
        with _failures_explained():
            token = await self._client.authorize_access_token(request)
            claims = token["userinfo"]
            # Some providers keep the address out of the ID token.
            about = claims if "email" in claims else await self._client.userinfo(token=token)
        return identity_from(claims, about)


def identity_from(claims: Mapping[str, Any], about: Mapping[str, Any]) -> OidcIdentity:
    """`claims` are the ID token's, and `about` is whichever of that and the user info has the address."""
    # Entra never sends email_verified. Its optional xms_edov vouches for the ID token's own address.
    vouched = about.get("email_verified", claims.get("xms_edov") if "email" in claims else None)
    email = (
        about.get("email") if vouched in (True, "true", "1") and about.get("sub") == claims["sub"] else None
    )
    # Anyone can make a personal Google account with a company's address. Only `hd` says that it is managed.
    domain = str(email).rpartition("@")[2].casefold()
    is_personal = claims["iss"] in _GOOGLE and domain not in ("gmail.com", str(claims.get("hd")).casefold())
    return OidcIdentity(f"{claims['iss']} {claims['sub']}", email, is_of_its_domain=not is_personal)


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        logger.warning("sign_in_failed", extra={"fields": {"error": str(error)[:500]}})
        raise BlockedError("The sign-in was refused, or it took too long. Try again.", 400) from None
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        logger.warning("sign_in_failed", extra={"fields": {"error": repr(error)[:500]}})
        raise BlockedError("The sign-in provider gave no usable answer. Try again shortly.", 503) from None
