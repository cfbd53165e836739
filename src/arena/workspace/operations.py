"""Makes a query, which is a function of a connection, an operation that runs in one transaction."""

from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from arena.store import Database

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Operations:
    def __init__(self, database: Database) -> None:
        self._database = database


Query = Callable[Concatenate[Connection, Arguments], Returned]
Operation = Callable[Concatenate[Operations, Arguments], Coroutine[Any, Any, Returned]]


def reading(query: Query[Arguments, Returned]) -> Operation[Arguments, Returned]:
    async def read(self: Operations, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        return await self._database.read(lambda connection: query(connection, *arguments, **named))

    return read


def writing(query: Query[Arguments, Returned]) -> Operation[Arguments, Returned]:
    async def write(self: Operations, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        return await self._database.write(lambda connection: query(connection, *arguments, **named))

    return write
