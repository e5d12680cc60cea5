"""The page's own routes, for everything that needs no model. None of them blocks the event loop."""

import shutil
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from anyio.to_thread import run_sync
from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse

from core import limits, styles
from core.errors import InputError
from core.generate.checks import check_choice
from core.generate.request import DEFAULT_CLOSENESS
from core.generate.reworking import REDO_CLOSENESS
from core.models import shipped
from core.music.keys import KEYS
from core.render.audio import AUDIO_FORMATS
from webapp import themes
from webapp.chores import chore
from webapp.exports import Format, exported, score_pages, zipped
from webapp.host import Host, Visitor
from webapp.records import Card, Entry, Id, Lesson, Marks, Reading, first_fault
from webapp.store import read_saved
from webapp.views import sheet_view

EXAMPLES = {
    path.stem.replace("-", " ").capitalize(): path
    for path in sorted(Path(__file__).parents[1].glob("assets/themes/*.abc"))
}
router = APIRouter()


async def _host(request: Request) -> Host:
    return request.app.state.host


async def _visitor(request: Request) -> Visitor:
    return (await _host(request)).visitor(request.headers)


Here = Annotated[Host, Depends(_host)]
Who = Annotated[Visitor, Depends(_visitor)]
Name = Annotated[str, Query(max_length=1000)]
Ids = Annotated[list[Id], Body(min_length=1, max_length=limits.MAX_TAKES, embed=True)]


def workspace_app(host: Host, *routers: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.host = host
    for each in (router, *routers):
        app.include_router(each)

    @app.exception_handler(InputError)
    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: Any) -> Response:
        cause = str(error) if isinstance(error, InputError) else first_fault(error)
        return JSONResponse({"error": cause}, 400)

    return app


@router.get("/state")
def state(who: Who) -> Response:
    who.workspace.note_visit()
    return _json(
        {
            "cards": [card.model_dump(exclude_none=True) for card in who.workspace.sweep()],
            "local": who.local,
            "examples": list(EXAMPLES),
            "keys": list(map(str, KEYS)),
            "composers": styles.PIANISTS + styles.CLASSICAL + styles.GENRES,
            "ownStyles": list(who.workspace.styles()),
            "models": {
                "compose": shipped.STYLE_MODELS,
                "vary": shipped.VARIATION_MODELS,
            },
            "closeness": {"vary": DEFAULT_CLOSENESS, "redo": REDO_CLOSENESS},
            "mostWaiting": limits.MAX_QUEUE,
        }
    )


@router.get("/cards/{id}/view")
def view(who: Who, id: Id) -> Response:
    return _json(sheet_view(who.workspace.entry(id)[1]))


@router.get("/cards/{id}/score")
async def score(who: Who, id: Id, width: Annotated[int, Query(ge=200, le=4000)]) -> Response:
    entry = await run_sync(who.workspace.entry, id)
    return await run_sync(_json, await chore(score_pages, entry, width))


@router.post("/marks")
def mark(who: Who, changes: dict[Id, Marks]) -> None:
    who.workspace.mark(changes)


@router.post("/themes")
async def upload(
    host: Here, who: Who, request: Request, name: Name, hidden: bool = False
) -> Response:
    """A `hidden` one is a piece to learn from, and is soon swept away."""
    card, sheet = await chore(themes.uploaded, await request.body(), name)
    card.removed = hidden
    return await _added(host, who, (card, sheet))


@router.post("/examples")
async def example(host: Here, who: Who, name: Name) -> Response:
    check_choice("example", name, list(EXAMPLES))
    return await _added(
        host, who, await run_sync(themes.uploaded, EXAMPLES[name].read_bytes(), name)
    )


@router.post("/performances")
async def perform(host: Here, who: Who, performance: themes.Performance) -> Response:
    return await _added(host, who, await chore(themes.played, performance))


@router.post("/cards/{id}/reading")
async def correct(host: Here, who: Who, id: Id, reading: Reading) -> Response:
    entry = await run_sync(who.workspace.entry, id)
    return await _added(host, who, await chore(themes.corrected, entry, reading))


@router.post("/chains")
async def chain(host: Here, who: Who, ids: Ids) -> Response:
    card, sheet = await chore(themes.chained, await run_sync(who.workspace.entries, ids))
    await run_sync(host.make_room, who)
    (card.number,) = await run_sync(who.workspace.next_numbers, 1)
    return await _added(host, who, (card, sheet))


@router.post("/exports")
async def export(
    host: Here, who: Who, ids: Ids, formats: Annotated[set[Format], Body(min_length=1)]
) -> Response:
    """One file, or a zip of several."""
    entries = await run_sync(who.workspace.entries, ids)
    sounds = len(formats & set(AUDIO_FORMATS))
    check_audio_minutes([card for card, _ in entries] * sounds, who.local)
    layers = await run_sync(_layers_of, who, entries) if sounds else []
    files = await chore(exported, entries, sorted(formats), layers, host.font(who))
    name, data = files[0] if len(files) == 1 else ("takes.zip", await run_sync(zipped, files))
    return Response(data, headers=_attachment(name), media_type="application/octet-stream")


@router.get("/file")
def save(who: Who) -> Response:
    return StreamingResponse(who.workspace.saved(), headers=_attachment("workspace.ritornello"))


@router.post("/file", max_body_size=limits.MAX_WORKSPACE_BYTES)
async def open_saved(host: Here, who: Who, request: Request) -> list[Lesson]:
    """The styles that it brings are still to be learned, in the queue."""
    data, most = bytearray(), who.workspace.most_bytes
    async for chunk in request.stream():
        data += chunk
        if len(data) > most:
            raise InputError(f"the file is too large: a workspace here holds {most / 1e6:g} MB")
    entries = await chore(read_saved, bytes(data))
    known = list(await run_sync(who.workspace.styles))
    styles = await chore(themes.pieces_to_learn, bytes(data), known, most)
    await run_sync(host.make_room, who)
    await run_sync(who.workspace.merge, entries + [e for each in styles.values() for e in each])
    return [
        Lesson(name=name, pieces=[card.id for card, _ in pieces]) for name, pieces in styles.items()
    ]


@router.delete("/styles")
def forget_style(who: Who, name: Name) -> None:
    check_choice("style", name, list(who.workspace.styles()))
    shutil.rmtree(who.workspace.home / "styles" / name)


def check_audio_minutes(cards: list[Card], local: bool) -> None:
    most = limits.MAX_TAKE_MINUTES if local else limits.MAX_VISITOR_AUDIO_MINUTES
    if sum(card.facts.seconds for card in cards) > 60 * most:
        raise InputError(f"an export holds at most {most} minutes of sound; choose less, or MIDI")


def _layers_of(who: Visitor, entries: list[Entry]) -> list[Entry]:
    sets = {card.batch for card, _ in entries if card.order and card.order.command == "layers"}
    return who.workspace.entries(card.id for card in who.workspace.cards() if card.batch in sets)


async def _added(host: Host, who: Visitor, entry: Entry) -> Response:
    await run_sync(host.make_room, who, len(entry[1]))
    await run_sync(who.workspace.add, [entry])
    return _json(entry[0].model_dump(exclude_none=True))


def _json(value: object) -> Response:
    return JSONResponse(value, headers={"cache-control": "no-store"})


def _attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=utf-8''{quote(name)}"}
