"""The samples that the page plays, from the shipped SoundFont or the user's own."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response

from core.errors import InputError
from core.generate.take import safe_stem
from core.limits import MAX_SOUNDFONT_BYTES
from core.render.audio import PIANO
from core.render.samples import sample_bank, shipped_bank
from webapp.chores import chore
from webapp.host import Visitor
from webapp.routes import Here, Name, Who

router = APIRouter()


@router.get("/piano")
async def piano(host: Here, who: Who, request: Request) -> Response:
    """FLAC, with a header that says where each sample lies."""
    font = host.font(who)
    headers = {"etag": f'"{font.stat().st_mtime_ns}"', "cache-control": "private, no-cache"}
    if request.headers.get("if-none-match") == headers["etag"]:
        return Response(status_code=304, headers=headers)
    bank = await (run_sync(shipped_bank) if font == PIANO else chore(sample_bank, font))
    about = {"name": None if font == PIANO else font.stem, "samples": bank.samples}
    headers["x-samples"] = json.dumps(about)
    return Response(bank.flac, headers=headers, media_type="audio/flac")


@router.put("/soundfont", max_body_size=MAX_SOUNDFONT_BYTES)
async def choose_font(host: Here, who: Who, request: Request, name: Name) -> None:
    """The one in use stays until the new one has been found to work."""
    _check_local(who)
    host.fonts.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=host.fonts) as scratch:
        path = Path(scratch, f"{safe_stem(Path(name).stem)}.sf2")
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        await chore(sample_bank, path)
        await run_sync(forget_font, host, who)
        path.replace(host.fonts / path.name)


@router.delete("/soundfont")
def forget_font(host: Here, who: Who) -> None:
    _check_local(who)
    for path in host.fonts.glob("*.sf2"):
        path.unlink()


def _check_local(who: Visitor) -> None:
    if not who.local:
        raise InputError("a SoundFont can be chosen only on your own machine")
