"""A team on a running server: an admin, two users and a stranger."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

from arena.accounts import add_person, issue_link, issue_token
from arena.settings import load_settings
from arena.store import Database, database_url
from tests.support.client import Client


def in_database(work, *arguments):
    """One write transaction on this test's database. In a thread, since the test may have an event loop."""
    with closing(Database(database_url(load_settings(team=True)))) as database, ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, database.write(work, *arguments)).result()


@contextmanager
def team_of(stranger):
    """Each member's client sends their token, and has `id`, `token` and `sign_in_link()`. `join` adds one."""

    def join(name, is_admin=False, may_automate=False):
        def add(connection):
            person = add_person(connection, name, is_admin, may_automate)
            return person.id, issue_token(connection, person.id, "tests")

        user_id, token = in_database(add)
        client = clients.enter_context(Client(stranger.url, headers={"authorization": f"Bearer {token}"}))
        client.id, client.token = user_id, token
        client.sign_in_link = lambda: in_database(issue_link, user_id, stranger.url)
        return client

    with ExitStack() as clients:
        members = {"admin": join("admin", is_admin=True), "ann": join("ann"), "bob": join("bob")}
        yield SimpleNamespace(url=stranger.url, stranger=stranger, join=join, **members)
