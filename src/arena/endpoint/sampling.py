"""Keeps a share of live requests in a suite, if the operator has turned that on."""

import asyncio
import logging
import random

from sqlalchemy import Connection

from arena.attachments import check_attachments
from arena.calls import Call
from arena.core import Case, JsonSchema
from arena.errors import ArenaError
from arena.providers import Usage
from arena.settings import EndpointSettings
from arena.store import LOCAL_USER, lock
from arena.suites import LOGGED, CaseFile, CaseRow, RecordedAnswer, add_cases, suite_named
from arena.workspace import Workspace

MAX_CHARACTERS = 20_000

logger = logging.getLogger(__name__)


async def sample(workspace: Workspace, case: Case, served: Call | None) -> None:
    """For after the reply has been sent, so a failure is only logged."""
    settings = workspace.settings.endpoint
    if random.random() >= settings.sample_rate:
        return
    try:
        if settings.sample_whole:
            row = CaseRow(await check_attachments(case), await _answers(served))
        elif prompt := _standing_alone(case):
            row = CaseRow(prompt)
        else:
            return
        await workspace.database.write(_keep, row, settings)
    except ArenaError as error:
        logger.warning("A request could not be sampled. %s", error.message)


async def _answers(served: Call | None) -> dict[str, RecordedAnswer]:
    """An answer that was stopped or broke off is not what the model would have said."""
    if served is None or (outcome := await asyncio.shield(served.outcome)).failure:
        return {}
    metrics = outcome.metrics
    answer = RecordedAnswer(
        served.reply.output,
        cost=None if metrics.cost_is_bound else metrics.cost,
        model=served.reservation.spec.model.id,
        usage=Usage(metrics.input_tokens, metrics.output_tokens),
        duration_ms=metrics.duration_ms,
    )
    return {LOGGED: answer}


def _standing_alone(case: Case) -> Case | None:
    """Without its history, tools, images or schema, a prompt would be another."""
    spoken = [message for message in case.messages if message.role != "system"]
    has_more = case.tools or case.attachments or isinstance(case.json_output, JsonSchema)
    if has_more or [message.role for message in spoken] != ["user"]:
        return None
    text = spoken[0].text
    system = "\n\n".join(message.text for message in case.conversation if message.role == "system")
    return (
        Case.of(text, system or None) if text.strip() and len(text) + len(system) <= MAX_CHARACTERS else None
    )


def _keep(connection: Connection, row: CaseRow, settings: EndpointSettings) -> None:
    lock(connection, "sampling")
    suite = suite_named(connection, settings.sample_suite, [LOCAL_USER])
    if (suite.prompts if suite else 0) < settings.sample_limit:
        add_cases(connection, settings.sample_suite, CaseFile([row]), [LOCAL_USER])
