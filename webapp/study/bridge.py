"""All that the composer's app needs from the studies. Importing this loads nothing heavy.

`rate_take` and `study_from_takes` block, so call them from a worker thread. Both raise
`InputError`, with a message for the visitor, when they refuse or the storage fails.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import InputError
from core.generate.checks import check_range
from core.music.piece import Piece

if TYPE_CHECKING:
    from webapp.study.store import Store

MAX_RATING = 5


def study_routes() -> list[BaseRoute]:
    """Every route of the studies, all under /study/. They must come before Gradio's catch-all:

        page.launch(app_kwargs={"routes": study_routes()})

    Nothing is loaded or opened until the first request. /study/ itself is the researcher's page.
    The server's access log must stay off, since listeners are promised that no address is kept.
    """
    loaded: list[ASGIApp] = []

    async def lazily(scope: Scope, receive: Receive, send: Send) -> None:
        if not loaded:
            loaded.append(await run_in_threadpool(_app))
        await loaded[0](scope, receive, send)

    return [Route("/study", RedirectResponse("study/")), Mount("/study", lazily)]


@cache
def _app() -> ASGIApp:
    from webapp.study.app import study_app

    return study_app()


def rate_take(visitor: str, take: str, rating: int | None, details: Mapping[str, Any]) -> None:
    """Store a visitor's rating of a take, from 1 to 5, over any earlier one. None erases it.

    `visitor` and `take` are any ids that stay the same; only their hashes are stored, so a secret
    cookie will do. `details` says what the take is, in values that JSON can hold, such as
    {"model": "studio", "style": "sad", "seed": 7}. The researcher exports these with the ratings,
    so leave out file names and anything else of the visitor's own.
    """
    if rating is not None:
        check_range("a rating", rating, 1, MAX_RATING, whole=True)
    with _store() as store:
        store.rate_take(_hashed(visitor, take), _hashed(visitor), rating, dict(details))


def _hashed(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


class BlindStudy(NamedTuple):
    name: str
    """Its results come from `ritornello study report NAME --out DIR`, or the page at /study/."""
    path: str
    """The listeners' link, after the server's origin: such as /study/takes-5f3a9c21."""


def study_from_takes(
    takes: Sequence[tuple[str, Piece]],
    *,
    shared: bool,
    key: str = "",
    on_progress: Callable[[float], None] = lambda share: None,
) -> BlindStudy:
    """Open a blind study, in which every listener rates each of 2 to 24 takes, in balanced order.

    Each take is a label and its piece, as in ("Sad, take 2", take.piece). Labels appear in the
    results, and never reach a listener. All are cut to a like length of at most 30 s. It takes
    about a second a take.

    `shared` says whether people other than the machine's owner can reach the app. A study takes
    the host's storage and collects strangers' answers in the host's name, so there it needs the
    researcher's `key`: ask for it in a password field. On the owner's own machine it needs none.
    """
    from webapp.study.key import check_key
    from webapp.study.starred import build_from_takes

    if shared:
        check_key(key)
    with _store() as store:
        study = store.launch(f"takes-{secrets.token_hex(4)}", *build_from_takes(takes, on_progress))
    return BlindStudy(study.name, study.path)


@contextmanager
def _store() -> Iterator["Store"]:
    from webapp.study.database import FAILURES
    from webapp.study.store import open_store

    try:
        yield open_store()
    except FAILURES as error:
        raise InputError("the study database is not available just now; try again") from error
