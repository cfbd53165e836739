"""Every failure leaves as {"error", "code"}, as a page if a browser asked for one, or in OpenAI's shape."""

from collections.abc import Mapping
from http import HTTPStatus
from math import ceil
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from arena.errors import (
    ArenaError,
    BlockedError,
    BudgetError,
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    RateLimitError,
    SignInError,
    StorageError,
)
from arena.web.context import page
from arena.web.v1.errors import Problem, invalid_field, problem_of

_STATUSES = {
    InvalidInputError: 400,
    SignInError: 401,
    RateLimitError: 429,
    BudgetError: 402,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    StorageError: 503,
}


class ErrorJson(BaseModel):
    error: str
    code: str


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorJson, "description": "Refused"}}


def status_of(error: ArenaError) -> int:
    if isinstance(error, BlockedError):
        return error.status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def error_response(
    request: Request, status: int, message: str, code: str, headers: Mapping[str, str] | None = None
) -> Response:
    if _speaks_openai(request):
        return Problem(status, message, code).as_response(headers)
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        template = "sign_in.html" if status == 401 else "error.html"
        shown = page(request, template, status=status, title=HTTPStatus(status).phrase, message=message)
        shown.headers.update(headers or {})
        return shown
    # The message may quote a key of the request, which need not be valid Unicode.
    return JSONResponse({"error": message.encode(errors="replace").decode(), "code": code}, status, headers)


def refusal_response(request: Request, error: ArenaError) -> Response:
    status = status_of(error)
    headers = {"www-authenticate": "Bearer"} if status == 401 else {}
    if error.retry_after is not None:
        headers["retry-after"] = str(max(1, ceil(error.retry_after)))
    if _speaks_openai(request):
        return problem_of(error, status).as_response(headers)
    return error_response(request, status, error.message, error.code, headers)


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(ArenaError)
    async def arena_error(request: Request, error: ArenaError) -> Response:
        return refusal_response(request, error)

    @app.exception_handler(RequestValidationError)
    async def invalid_request(request: Request, error: RequestValidationError) -> Response:
        if _speaks_openai(request) and (problem := invalid_field(error.errors()[0])):
            return problem.as_response()
        return error_response(request, 400, _describe(error.errors()[0]), InvalidInputError.code)

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> Response:
        message = "There is nothing at this address." if error.status_code == 404 else error.detail
        code = HTTPStatus(error.status_code).name
        return error_response(request, error.status_code, f"{message.rstrip('.')}.", code, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _: Exception) -> Response:
        return error_response(
            request, 500, "Something went wrong in Arena. Its log has the details.", ArenaError.code
        )


def _speaks_openai(request: Request) -> bool:
    return request.url.path.startswith("/v1/")


def _describe(problem: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in problem["loc"][1:])[:100]
    if problem["type"] == "json_invalid" or (not field and problem["type"] != "value_error"):
        return "The body must be a JSON object, sent as application/json."
    if problem["type"] == "extra_forbidden":
        return f'"{field}" is not a key of this request.'
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {reason}." if field else f"{reason}."
