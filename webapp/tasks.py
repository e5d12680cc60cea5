"""What a worker does: write takes, or learn a style."""

import inspect
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.errors import InputError
from core.generate.checks import check_choice, check_range
from core.generate.listener import Draft, Listener
from core.generate.request import Request
from core.generate.reworking import Layers
from core.generate.take import Take
from core.limits import MAX_LAYERS, MAX_WEB_TAKES
from core.models.shipped import MODELS
from core.music.piece import counted
from core.music.theme import Theme
from ritornello import api
from webapp.records import Card, Entry, Facts, Order, Sheet
from webapp.store import theme_of
from webapp.views import view_of
from webapp.worker import Emit

COMMANDS: dict[str, Callable[..., list[Take]]] = {
    "compose": api.compose,
    "vary": api.vary,
    "redo": api.redo,
    "continue": api.extend,
    "suite": api.suite,
    "layers": api.layers,
}
SUSPECTS = (
    *("seed", "takes", "model", "key", "melody", "chords", "form", "metre", "tempo", "keep"),
    *("technique", "closeness", "seconds", "bars", "ending", "path", "variations", "styles"),
)
"""Where two options clash, the earlier is blamed."""


class _AcceptedError(Exception):
    """Ends a trial of an order before any work is done."""


def warm_up() -> None:
    """Load the model while the visitor is still choosing."""
    api.compose("calm", bars=1, takes=1)


def write(order: Order, source: Entry | None, home: Path, emit: Emit) -> None:
    """Messages say how many `slots` there are, and then the `progress`, a `draft` or a `take`."""
    os.environ["RITORNELLO_HOME"] = str(home)
    theme = theme_of(source) if source else None
    if refusal := _refusal(order, theme):
        return emit({"error": refusal, "option": _cause(order, theme, refusal)})
    shown: dict[int, int] = {}
    told, behind = 0.0, None

    def on_request(request: Request) -> None:
        nonlocal behind
        layers = request.parts if isinstance(request, Layers) else []
        behind = (layers[0] if layers else request).shown_behind
        styles = [part.style for part in layers] or [request.style]
        emit({"slots": [_heading(order, source, style) for style in styles] * request.takes})

    def on_progress(share: float) -> None:
        nonlocal told
        news = abs(share - told) >= 0.02
        told = share if news else told
        emit({"progress": share} if news else None)

    def on_draft(slot: int, draft: Draft) -> None:
        if draft.ready > shown.get(slot, 0):  # a take that is begun again keeps its first draft
            shown[slot] = draft.ready
            emit({"slot": slot, "view": view_of(draft.piece, behind, draft.ready)})

    def on_take(slot: int, take: Take) -> None:
        facts, borrowed = Facts.of(take.piece), take.borrowed_bars
        facts.closeness, facts.borrowed = take.closeness, (borrowed.start, len(borrowed))
        card = Card(
            kind="take",
            facts=facts,
            order=Order.model_validate(take.settings),
            **_heading(order, source, take.request.style),
        )
        entry = card, Sheet.dump(take.piece, behind)
        emit({"slot": slot, "view": view_of(take.piece, behind), "entry": entry})

    _call(order, theme, Listener(on_progress, on_request, on_draft, on_take))
    return None


def _call(order: Order, theme: Theme | None, listener: Listener) -> None:
    check_choice("model", order.model or "studio", MODELS)  # and so never a file's path
    most = min(MAX_WEB_TAKES, max(MAX_LAYERS // len(order.styles or [None]), 1))
    check_range("the number of takes", 1 if order.takes is None else order.takes, 1, most)
    if theme is None and order.command != "compose":
        raise InputError("choose a theme first")
    command, given = COMMANDS[order.command], order.options() | {"theme": theme, "piece": theme}
    options = {
        name: given.get(name)
        for name, parameter in inspect.signature(command).parameters.items()
        if name in given or parameter.default is parameter.empty
    }
    command(**options, on_progress=listener)


def _refusal(order: Order, theme: Theme | None) -> str | None:
    def accept(request: Request) -> None:
        raise _AcceptedError

    try:
        _call(order, theme, Listener(on_request=accept))
    except InputError as error:
        return str(error)
    except _AcceptedError:
        pass
    return None


def _cause(order: Order, theme: Theme | None, refusal: str) -> str | None:
    """The option without which the order is accepted or, failing that, is refused differently."""
    without = {
        name: _refusal(order.model_copy(update={name: None}), theme)
        for name in SUSPECTS
        if name in order.options()
    }
    guilty = [name for name, left in without.items() if left != refusal]
    return min(guilty, key=lambda name: without[name] is not None, default=None)


def _heading(order: Order, source: Entry | None, style: str | None) -> dict[str, Any]:
    """What a take's card says before the take is written."""
    legs = [leg.partition(":")[0].strip() for leg in (order.path or "").split(",")]
    first, _, last = str(order.bars).partition("-")
    what = {
        "compose": "",
        "vary": "Variation",
        "redo": f"Bar {first} redone" if last in ("", first) else f"Bars {order.bars} redone",
        "continue": "Continued",
        "suite": f"Theme and {counted(len(order.variations or ()), 'variation')}",
        "layers": "Layer",
    }[order.command]
    if source is None:
        title = style or " to ".join(legs[:: max(len(legs) - 1, 1)] if legs[4:] else legs)
        return {"title": title.capitalize()[:300], "what": what, "style": style or legs[0][:100]}
    return {
        "title": source[0].title,
        "what": ", ".join(filter(None, (what, order.technique, style))),
        "style": style or source[0].style,
        "source": source[0].id,
    }


def learn(name: str, pieces: list[Entry], home: Path, emit: Emit) -> None:
    """It is learned in a copy, so that a lesson which is stopped leaves the style as it was."""
    styles = home / "styles"
    with TemporaryDirectory() as scratch:
        os.environ["RITORNELLO_HOME"] = scratch
        if styles.exists():
            shutil.copytree(styles, Path(scratch, "styles"))
        api.learn(name, map(theme_of, pieces), on_progress=lambda share: emit({"progress": share}))
        (styles / name).mkdir(parents=True, exist_ok=True)
        for path in Path(scratch, "styles", name).iterdir():  # each is whole, or is not there
            partial = styles / name / "copy.partial"
            partial.write_bytes(path.read_bytes())
            partial.replace(styles / name / path.name)
