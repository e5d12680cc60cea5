"""The study pages as one ASGI application, and how it reports what goes wrong."""

import logging

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import InputError
from webapp.study import listener_routes, researcher_routes
from webapp.study.database import FAILURES, cause_of
from webapp.study.key import WrongKeyError
from webapp.study.reading import ASSETS
from webapp.study.runs import ClosedError
from webapp.study.store import UnknownError

_STATUSES: dict[type[Exception], int] = {UnknownError: 404, WrongKeyError: 403, ClosedError: 409}
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    # Any site may frame a study. Inline styles are for the report's figures.
    "content-security-policy": (
        "default-src 'self'; media-src blob:; img-src data:; style-src 'self' 'unsafe-inline'"
    ),
}


async def _refused(request: Request, error: Exception) -> Response:
    cause = str(error) if isinstance(error, InputError) else "The request was not understood."
    return JSONResponse({"error": cause}, _STATUSES.get(type(error), 422))


async def _unavailable(request: Request, error: Exception) -> Response:
    logging.getLogger("ritornello.study").error("Storage failed: %s", cause_of(error))
    return JSONResponse({"error": "The study's storage is not available just now."}, 503)


def study_app() -> ASGIApp:
    static = Mount("/_static", StaticFiles(directory=ASSETS / "static"))
    app = Starlette(
        routes=[static, *researcher_routes.ROUTES, *listener_routes.ROUTES],
        exception_handlers={
            **dict.fromkeys((InputError, ValidationError, ClientDisconnect), _refused),
            **dict.fromkeys(FAILURES, _unavailable),
        },
    )

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, sending)

    return with_headers
