import asyncio
import gc
import json
import os
import shutil
import signal
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import URL

from arena.providers import client
from arena.settings import load_settings
from arena.store import Database
from tests.support.postgres import Postgres
from tests.support.server import in_thread, lab_config
from tests.support.stand_in import StandIn
from tests.support.team import team_of

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A background job ignores Ctrl-C and passes that on, so the commands under test would never see one.
signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(50_000)  # as every command does
# Or each command under test would compile all of Arena again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

SLOW_FOLDERS = ("browser", "cli", "faults")
PROVIDER_PREFIXES = ("ARENA_", "OPENROUTER_", "ANTHROPIC_", "OPENAI_", "OLLAMA_", "DATABASE_URL")
VENDOR_PREFIXES = ("GEMINI_", "AZURE_", "MISTRAL_", "GROQ_", "DEEPSEEK_", "XAI_", "TOGETHER_")
SERVICE_PREFIXES = ("ARCJET_", "POSTHOG_", "NEXT_PUBLIC_", "CLERK_")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # Real models take every core, which would make the tests beside them time out.
    items.sort(key=lambda item: bool(item.get_closest_marker("real_models")))
    for item in items:
        has_real_models = item.get_closest_marker("real_models")
        if has_real_models:
            item.add_marker(pytest.mark.xdist_group("real_models"))  # two at once would starve each other
        if has_real_models or item.path.parent.name in SLOW_FOLDERS or "postgres" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def forget_settings(unset):
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES + VENDOR_PREFIXES + SERVICE_PREFIXES):
            unset(name)


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """No test sees the developer's keys, `.env` or data."""
    forget_settings(monkeypatch.delenv)
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def each_engine(request, monkeypatch):
    """Runs the test once on each engine."""
    if request.param == "postgres":
        monkeypatch.setenv("ARENA_DATABASE_URL", request.getfixturevalue("postgres").new_database())


@pytest.fixture
def provider():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def configure(provider, tmp_path, monkeypatch):
    """Writes the settings file that servers and commands of this test will read."""

    def write(**sections):
        path = tmp_path / "config.json"
        path.write_text(json.dumps(lab_config(provider, **sections)))
        monkeypatch.setenv("ARENA_CONFIG", str(path))
        return load_settings()

    return write


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "arena.db"
    with closing(Database(URL.create("sqlite", database=str(path)))) as database:
        asyncio.run(database.prepare())
    return path


@pytest.fixture(autouse=True)
def new_databases_are_copies(empty_database, monkeypatch):
    """A copy takes a hundredth of the time that the migrations do."""

    def with_schema(url):
        if url.get_backend_name() == "sqlite" and not (path := Path(url.database)).exists():
            Database(url).close()
            with closing(sqlite3.connect(shutil.copyfile(empty_database, path))) as copy, copy:
                copy.execute("UPDATE users SET created_at = strftime('%Y-%m-%d %H:%M:%f000', 'now')")
        return Database(url)

    monkeypatch.setattr("arena.workspace.assembly.Database", with_schema)


@pytest.fixture
def start_server(monkeypatch):
    monkeypatch.setattr(client, "RETRY_WAITS_SECONDS", (0, 0))
    with ExitStack() as servers:
        yield lambda settings: servers.enter_context(in_thread(settings))


@pytest.fixture
def serve(configure, start_server):
    """Starts a server with these settings, and gives its client. Script the provider's models first."""
    return lambda **sections: start_server(configure(**sections))


@pytest.fixture
def serve_team(configure, start_server):
    """As `serve`, with --team. Gives clients for `admin`, the users `ann` and `bob`, and a `stranger`."""

    def start(**sections):
        configure(**sections)
        return teams.enter_context(team_of(start_server(load_settings(team=True))))

    with ExitStack() as teams:
        yield start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything installed, so a skip there is a test that silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI: {report.longrepr}"
    return report
