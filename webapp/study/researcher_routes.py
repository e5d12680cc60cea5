"""The routes for the researcher. All lie under one mount, which checks the key before any runs."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import InputError
from core.models.shipped import MODELS
from webapp.study import jobs, uploads
from webapp.study.database import cause_of
from webapp.study.design import Design
from webapp.study.ethics import ethics_pack
from webapp.study.key import check_key
from webapp.study.overview import overview
from webapp.study.reading import ASSETS, MAX_DESIGN_BYTES, TEMPLATES, checked, parse_design
from webapp.study.store import Store, open_store
from webapp.study.study import Study
from webapp.study.tables import Kind

_building: set[str] = set()
_failed: dict[str, str] = {}
"""Why a study could not be built, by its name."""


def _keyed(app: ASGIApp) -> ASGIApp:
    async def checking(scope: Scope, receive: Receive, send: Send) -> None:
        check_key(Request(scope).headers.get("authorization", "").removeprefix("Bearer "))
        await app(scope, receive, send)

    return checking


def _named(request: Request) -> tuple[Store, Study]:
    store = open_store()
    return store, store.study(request.path_params["name"])


def _page(request: Request) -> Response:
    return FileResponse(ASSETS / "pages/researcher.html")


def _studies(request: Request) -> Response:
    store, building = open_store(), sorted(_building)
    studies = [overview(store, study) for study in store.studies()]
    return JSONResponse({"studies": studies, "building": building, "failed": dict(_failed)})


def _templates(request: Request) -> Response:
    designs = {name: checked({"template": name}) for name in TEMPLATES}
    designs["own"] = checked({"systems": [{"name": name, "folder": name} for name in "ab"]})
    shown = {
        name: design.model_dump() | {"hypotheses": [h.describe() for h in design.hypotheses]}
        for name, design in designs.items()
    }
    return JSONResponse({"designs": shown, "models": MODELS})


async def _create(request: Request) -> Response:
    async with request.form(max_files=uploads.MAX_FILES) as form:
        await run_in_threadpool(_start_building, request.path_params["name"], form)
    return JSONResponse({}, 202)


def _start_building(name: str, form: FormData) -> None:
    if not isinstance(file := form.get("design"), UploadFile):
        raise InputError("design: it is missing")
    design = parse_design(file.file.read(MAX_DESIGN_BYTES + 1))
    uploads.check_confined(design)
    open_store().check_free(name)
    if _building:
        raise InputError("another study is being built; please wait for it")
    folder = TemporaryDirectory(prefix="ritornello-study-")
    files = (file for file in form.getlist("files") if isinstance(file, UploadFile))
    uploads.save_uploads(files, Path(folder.name))
    _failed.clear()
    _building.add(name)
    Thread(target=_build, args=(name, design, folder), daemon=True).start()


def _build(name: str, design: Design, folder: TemporaryDirectory[str]) -> None:
    try:
        with folder:
            open_store().launch(name, *jobs.apart(jobs.build_job, design, Path(folder.name)))
    except Exception as error:  # nobody is waiting to catch it, and the page has to say why
        _failed[name] = cause_of(error)
        if not isinstance(error, InputError):
            logging.getLogger("ritornello.study").exception("Building %s failed", name)
    finally:
        _building.discard(name)


def _set_open(request: Request) -> Response:
    store, study = _named(request)
    store.set_open(study, request.method == "PUT")
    return JSONResponse({})


def _delete(request: Request) -> Response:
    store, study = _named(request)
    store.delete(study)
    return JSONResponse({})


def _pilot(request: Request) -> Response:
    store, study = _named(request)
    jobs.apart(jobs.pilot_job, store.place, study.name)
    return JSONResponse({})


def _report(request: Request) -> Response:
    store, study = _named(request)
    kind = Kind.SIMULATED if "pilot" in request.query_params else Kind.REAL
    zipped = request.url.path.endswith(".zip")
    data = jobs.apart(jobs.report_job, store.place, study.name, kind, zipped)
    return Response(data, media_type="application/zip" if zipped else "text/html")


def _ethics(request: Request) -> Response:
    store, study = _named(request)
    return HTMLResponse(ethics_pack(study, store.place))


def _prolific(request: Request) -> Response:
    from webapp.study.analysis.export import prolific_csv

    return Response(prolific_csv(*_named(request)), media_type="text/csv")


def _take_ratings(request: Request) -> Response:
    from webapp.study.analysis.export import take_ratings_csv

    return Response(take_ratings_csv(open_store()), media_type="text/csv")


KEYED = [
    Route("/templates", _templates),
    Route("/take-ratings.csv", _take_ratings),
    Route("/studies", _studies),
    Route("/studies/{name}", _create, methods=["POST"], max_body_size=uploads.MAX_BYTES),
    Route("/studies/{name}", _delete, methods=["DELETE"]),
    Route("/studies/{name}/open", _set_open, methods=["PUT", "DELETE"]),
    Route("/studies/{name}/pilot", _pilot, methods=["POST"]),
    Route("/studies/{name}/report.html", _report),
    Route("/studies/{name}/report.zip", _report),
    Route("/studies/{name}/ethics.html", _ethics),
    Route("/studies/{name}/prolific.csv", _prolific),
]
ROUTES = [Route("/", _page), Mount("/_researcher", routes=KEYED, middleware=[Middleware(_keyed)])]
