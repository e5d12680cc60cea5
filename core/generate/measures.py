"""What the variation paper's four systems have in common: the request, and the finished take."""

from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.generate.checks import refuse_unhonoured
from core.generate.request import DEFAULT_CLOSENESS, Request, Vary
from core.music.notes import Notes, edited, ordered, without_doubles, without_overlaps
from core.music.piece import Piece

MOST_SHARED = 0.75
"""Of its notes, with its theme. Left alone, a model may simply copy."""
UNHONOURED = {"style": "a style", "keep": "parts to keep", "technique": "a technique"}


def theme_of(request: Request) -> Piece:
    """These systems are given a theme and nothing else."""
    if type(request) is not Vary:
        raise InputError("this model can only vary a whole theme; use the studio model")
    asked = [what for option, what in UNHONOURED.items() if getattr(request, option)]
    asked += ["a closeness"] * (request.closeness != DEFAULT_CLOSENESS)
    asked += ["an ending"] * bool(request.ending)
    refuse_unhonoured(asked)
    return request.passage.at_tempo(request.qpm)


def in_place_of(theme: Piece, notes: Notes) -> Piece:
    """The notes on the theme's bars, with its key and pedal, and ending when it does."""
    notes = ordered(notes)
    release = min(int((theme.notes["onset"] + theme.notes["length"]).max()), theme.end)
    last = notes["onset"][-1]
    room = (release if release > last else theme.end) - notes["onset"]
    held = (notes["onset"] == last) & (release > last)
    notes = edited(notes, length=np.where(held, room, np.minimum(notes["length"], room)), tracks=0)
    return replace(theme, notes=without_overlaps(without_doubles(notes)), stated_key=theme.key)
