"""A request as the options that would ask for it again. A take's MIDI file carries them."""

from typing import Any

from core.generate.request import Compose, Fresh, Request, Vary
from core.generate.reworking import Continue, Layers, Redo, Several, Suite

COMMANDS: dict[type[Request], str] = {
    Compose: "compose",
    Vary: "vary",
    Redo: "redo",
    Continue: "continue",
    Suite: "suite",
    Layers: "layers",
}


def settings_of(request: Request) -> dict[str, Any]:
    """Named as in the Python API. The theme, and even its name, stays with the user."""
    options = _options(request.like if isinstance(request, Several) else request)
    if isinstance(request, Suite):
        options["variations"] = list(request.names)
    elif isinstance(request, Layers):
        options |= {"styles": list(request.names), "closeness": None}
    options = {"command": COMMANDS[type(request)], **options, "seed": int(request.seed)}
    return {name: value for name, value in options.items() if value not in (None, "", [])}


def _options(request: Request) -> dict[str, Any]:
    options: dict[str, Any] = {
        "style": request.style,
        "tempo": request.qpm and float(request.qpm),
        "ending": request.ending,
    }
    if isinstance(request, Fresh):
        options["bars"] = request.bars and int(request.bars)
        options["seconds"] = request.seconds and float(request.seconds)
        options["chords"] = request.chords
    if isinstance(request, Compose):
        legs = (f"{style}:{bars}" if bars else style for style, bars in request.path)
        options["key"] = request.key and str(request.key)
        options |= {"metre": str(request.metre), "form": request.form, "path": ",".join(legs)}
    if isinstance(request, Vary):
        options["bars"] = request.bars and "-".join(map(str, request.bars))
        options |= {"closeness": float(request.closeness), "keep": sorted(request.keep)}
        options |= {"melody": request.melody, "technique": request.technique}
    return options
