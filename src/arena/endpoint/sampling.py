"""Keeps a share of live prompts in a suite, if the operator has turned that on."""

import logging
import random

from sqlalchemy import Connection

from arena.core import Case, JsonSchema
from arena.errors import ArenaError, NotFoundError
from arena.settings import EndpointSettings
from arena.store import LOCAL_USER, lock
from arena.suites import CaseFile, add_cases, suite_by_name
from arena.workspace import Workspace

MAX_CHARACTERS = 20_000

logger = logging.getLogger(__name__)


async def sample(workspace: Workspace, case: Case) -> None:
    """For after the reply has been sent, so a failure is only logged."""
    settings = workspace.settings.endpoint
    if random.random() >= settings.sample_rate or (prompt := _standing_alone(case)) is None:
        return
    try:
        await workspace.database.write(_keep, prompt, settings)
    except ArenaError as error:
        logger.warning("A prompt could not be sampled. %s", error.message)


def _standing_alone(case: Case) -> Case | None:
    """A suite has no history, tools, images or schemas, and a prompt without its own would be another."""
    spoken = [message for message in case.messages if message.role != "system"]
    has_more = case.tools or case.attachments or isinstance(case.json_output, JsonSchema)
    if has_more or [message.role for message in spoken] != ["user"]:
        return None
    text = spoken[0].text
    system = "\n\n".join(message.text for message in case.conversation if message.role == "system")
    return (
        Case.of(text, system or None) if text.strip() and len(text) + len(system) <= MAX_CHARACTERS else None
    )


def _keep(connection: Connection, prompt: Case, settings: EndpointSettings) -> None:
    lock(connection, "sampling")
    try:
        held = suite_by_name(connection, settings.sample_suite).prompts
    except NotFoundError:
        held = 0
    if held < settings.sample_limit:
        add_cases(connection, settings.sample_suite, CaseFile.of([prompt]), [LOCAL_USER])
