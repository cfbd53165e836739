"""A suite's checks, its question, and the decision."""

from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from arena import suites
from arena.errors import ConflictError, NotFoundError
from arena.suites import CheckReport, Criterion, SuiteDecision
from arena.web.api.base import Body, Id
from arena.web.api.suites import (
    LimitsBody,
    OwnSuite,
    QuoteJson,
    ReviewableSuite,
    SuiteJson,
    quote_json,
    suite_json,
)
from arena.web.context import CurrentWorkspace, UserId, Viewer
from arena.workspace import CheckRequest, DecideRequest, PaidStep

router = APIRouter(prefix="/api/suites/{suite_id}", tags=["suites"])


class _ChecksBody(Body):
    checks: list[str] | None = Field(None, description="They replace those that the suite remembers.")
    expected_from: Id | None = None
    judge: Id | None = None


class CheckBody(_ChecksBody):
    models: list[Id] = Field([], max_length=suites.MAX_CONTESTANTS)
    minimum: float | None = Field(None, description="In percent.")


class QuestionBody(_ChecksBody):
    """Without `current` and `candidates`, the suite's question stays, with whatever else is given."""

    current: Id | None = None
    candidates: list[Id] = Field([], max_length=suites.MAX_CONTESTANTS)
    by: list[Criterion] = Field([], max_length=3)
    criteria: str = Field("", description="What the judge should look for.")
    margin: float | None = None
    check_margin: float | None = None
    allows_named: bool = Field(False, description="Count votes by someone who has read the names.")


class StepJson(QuoteJson):
    title: str = Field(description="Answering, Grading or Judging.")


@router.post("/checks")
async def check(
    body: CheckBody, suite: OwnSuite, workspace: CurrentWorkspace, user_id: UserId
) -> CheckReport:
    """Each contestant's pass rate. It calls no model."""
    request = CheckRequest(suite_id=suite.id, user_id=user_id, **dict(body))
    return (await workspace.decisions.check(request, None)).report


@router.get("/decision")
async def read_decision(
    suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> SuiteDecision:
    """It holds no single answer, so reading it keeps your votes blind."""
    if decision := await workspace.decisions.decision(suite.id, user_id):
        return decision
    raise NotFoundError("This suite has no question yet.")


@router.put("/decision")
async def ask(
    body: QuestionBody, suite: OwnSuite, workspace: CurrentWorkspace, user_id: UserId
) -> SuiteDecision:
    """The suite remembers the question, and its review then deals for it. It calls no model."""
    await workspace.decisions.ask(DecideRequest(suite_id=suite.id, user_id=user_id, **dict(body)))
    return await read_decision(suite, workspace, user_id)


async def _next_step(
    body: LimitsBody, suite: OwnSuite, workspace: CurrentWorkspace, viewer: Viewer
) -> PaidStep | None:
    return await workspace.decisions.next_step(suite.id, viewer.id, body.limits_for(viewer))


NextStep = Annotated[PaidStep | None, Depends(_next_step)]


@router.post("/decision/quote")
async def quote(step: NextStep) -> StepJson | None:
    """The cost of the next step: answers, then grades, then the judge. Null if none is left."""
    return StepJson(**dict(quote_json(step.quote)), title=step.title) if step else None


@router.post("/decision/run", status_code=202)
async def run(step: NextStep, body: LimitsBody, suite: OwnSuite, workspace: CurrentWorkspace) -> SuiteJson:
    """Starts that step. It is followed and stopped like any run of the suite."""
    if step is None:
        raise ConflictError("The question has all the answers and grades that it needs.")
    cap = step.quote.cap
    await step.start(cap if body.quoted_usd is None else min(cap, Decimal(str(body.quoted_usd))))
    return suite_json(await workspace.suites.by_id(suite.id))
