"""How a command gets its settings and its workspace."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import typer

if TYPE_CHECKING:
    from arena.settings import Settings
    from arena.workspace import Workspace

Returned = TypeVar("Returned")


def settings_of(context: typer.Context, *, team: bool = False) -> "Settings":
    from arena.settings import load_settings

    return load_settings(context.obj, team=team)


def router_settings(context: typer.Context, model_labelled: bool) -> "Settings":
    settings = settings_of(context)
    if not model_labelled:
        return settings
    return replace(settings, router=settings.router.model_copy(update={"model_labelled": True}))


def in_workspace(
    settings: "Settings", work: Callable[["Workspace"], Awaitable[Returned]], local_models: Sequence[str] = ()
) -> Returned:
    """Ctrl-C cancels `work`; the workspace then stops and books whatever is running."""
    import asyncio

    from uvicorn.loops.auto import auto_loop_factory

    from arena.workspace import open_workspace

    async def run() -> Returned:
        async with open_workspace(settings, local_models) as workspace:
            return await work(workspace)

    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        return runner.run(run())
