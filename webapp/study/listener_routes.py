"""The routes for listeners. A token travels in a header, so that no log of addresses holds one."""

import re
from functools import cache
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from webapp.study.reading import ASSETS
from webapp.study.replies import Consent, Reply
from webapp.study.runs import Runs
from webapp.study.screens import opening
from webapp.study.store import UnknownError, open_store

MAX_BODY_BYTES = 1_000_000
_TOKEN = re.compile(r"Bearer ([0-9a-f]{32})")
_runs_of = cache(Runs)


def _runs() -> Runs:
    return _runs_of(open_store())


def _token(request: Request) -> str:
    if match := _TOKEN.fullmatch(request.headers.get("authorization", "")):
        return match[1]
    raise UnknownError("No answers are stored under this link.")


def _page(request: Request) -> Response:
    return FileResponse(ASSETS / "pages/listener.html")


def _opening(request: Request) -> Response:
    store = open_store()
    study = store.study(request.path_params["name"])
    codes = study.design.prolific
    parameters = codes.participant_parameter, codes.study_parameter, codes.session_parameter
    fields = ("prolific_pid", "prolific_study", "prolific_session")
    shown: dict[str, Any] = {
        "id": study.id,
        "title": study.design.title,
        "open": store.is_open(study),
        "parameters": dict(zip(fields, parameters, strict=True)),
        "screens": {name: screen.shown() for name, screen in opening(study).items()},
    }
    return JSONResponse(shown)


async def _enrol(request: Request) -> Response:
    token, consent = _token(request), Consent.model_validate_json(await request.body())

    def enrol() -> Response:
        study = open_store().study(request.path_params["name"])
        return JSONResponse(_runs().enrol(study, token, consent).shown())

    return await run_in_threadpool(enrol)


def _resume(request: Request) -> Response:
    return JSONResponse(_runs().resume(_token(request)).shown())


async def _answer(request: Request) -> Response:
    token, reply = _token(request), Reply.model_validate_json(await request.body())
    return JSONResponse(await run_in_threadpool(lambda: _runs().answer(token, reply).shown()))


def _sound(request: Request) -> Response:
    mp3 = _runs().sound(_token(request), **request.path_params)
    return Response(mp3, media_type="audio/mpeg")


def _withdraw(request: Request) -> Response:
    _runs().withdraw(_token(request))
    return JSONResponse({})


ROUTES = [
    Route("/run/answers", _answer, methods=["POST"], max_body_size=MAX_BODY_BYTES),
    Route("/run/sounds/{step:int}/{place:int}", _sound),
    Route("/run/state", _resume),
    Route("/run/state", _withdraw, methods=["DELETE"]),
    Route("/{name}", _page),
    Route("/{name}/opening", _opening),
    Route("/{name}/listeners", _enrol, methods=["POST"], max_body_size=MAX_BODY_BYTES),
]
