"""Every error as an RFC 9457 problem that names its cause."""

from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from noema_core.errors import Refusal, Unavailable, explain, whereabouts

_LATER = {"Retry-After": "2"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _LATER, 503: _LATER}


def problem(status: int, detail: str) -> JSONResponse:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    return JSONResponse(body, status, _HEADERS.get(status), "application/problem+json")


async def answer(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            return problem(error.status, error.detail)
        case Unavailable():
            return problem(503, str(error))
        case RequestValidationError():
            # The first part of a place only says whether it is in the body or the address.
            errors = ({**each, "loc": each["loc"][1:] or each["loc"]} for each in error.errors())
            return problem(422, explain(errors))
        case ValidationError():
            return problem(422, explain(error.errors()))
        case HTTPException():
            response = problem(error.status_code, f"{error.detail}; /openapi.json lists the routes")
            response.headers.update(error.headers or {})
            return response
        case ClientDisconnect():
            return problem(400, "the body was cut off")
    structlog.get_logger().error("a request failed", error=whereabouts(error))
    return problem(500, "the gateway failed; its log has the place")


def answer_with_problems(app: FastAPI) -> None:
    known = (Refusal, Unavailable, RequestValidationError, ValidationError, HTTPException)
    for kind in (*known, ClientDisconnect, Exception):
        app.add_exception_handler(kind, answer)
