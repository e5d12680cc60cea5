"""A study of a composer's own takes, each of which stands as a system."""

import re
from collections.abc import Callable, Sequence

from core.errors import InputError
from core.music.piece import Piece
from webapp.study.build import Built, render
from webapp.study.design import MAX_SYSTEMS
from webapp.study.material import Material, Source
from webapp.study.reading import checked


def build_from_takes(
    takes: Sequence[tuple[str, Piece]], on_progress: Callable[[float], None]
) -> Built:
    if not 2 <= len(takes) <= MAX_SYSTEMS:
        raise InputError(f"a study compares 2 to {MAX_SYSTEMS} takes, not {len(takes)}")
    pieces = {}
    for number, (label, piece) in enumerate(takes, 1):
        words = " ".join(re.findall(r"\w+", label))
        pieces[f"{number} {words}"[:60].strip()] = Source(piece, label)
    design = checked(
        {
            "title": "Rating short piano pieces",
            "debrief": "The pieces were written with a computer model. Your ratings compare them.",
            "systems": [{"name": name, "folder": "takes"} for name in pieces],
            "comments": True,
            "practice": False,
        }
    )
    return render(design, [Material("takes", pieces=pieces)], on_group=on_progress)
