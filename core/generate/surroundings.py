"""Show the model the music before and after the bars that it writes."""

from dataclasses import replace

import numpy as np

from core.generate.plan import Plan
from core.models.brief import Brief
from core.models.controls import Controls, Guide
from core.music.harmony import NO_CHORDS, Chords, find_chords
from core.music.joining import later
from core.music.metre import lay_out
from core.music.notes import make_notes
from core.music.piece import Piece

LASTING = {"style", "family", "minor", "qpm", "single_line", "exact_chords"}
"""These controls, and the means, also hold for the bars around."""
AS_WRITTEN = {"guide": Guide.THEME, "closeness": 1, "melody_closeness": 1, "rhythm_closeness": 1}


def set_between(plan: Plan, past: Piece | None, future: Piece | None) -> Plan:
    """The model takes up from `past` as if it had written it, and sees `future` coming as a theme.

    Both are quantised, and in the plan's own key.
    """
    nothing = Piece(make_notes(), ())
    shift, brief = plan.frame.key.to_white_keys, plan.brief
    past, future = ((piece or nothing).transposed(shift) for piece in (past, future))
    counts = len(past.metres), len(future.metres)

    controls: Controls = {}
    for name in {*brief.controls, *AS_WRITTEN}:
        values = np.broadcast_to(brief.controls.get(name, np.nan), len(plan.frame.metres)).astype(
            float
        )
        lasting = name in LASTING or name.startswith("mean_")
        around = (np.nan, AS_WRITTEN.get(name, np.nan))
        controls[name] = (
            np.pad(values, counts, "edge")
            if lasting
            else np.pad(values, counts, constant_values=around)
        )

    def chords_of(piece: Piece) -> Chords:
        return find_chords(piece) if len(piece.notes) and len(brief.chords) else NO_CHORDS

    origin, end = past.end, past.end + plan.frame.end
    chords = np.r_[chords_of(past), later(brief.chords, origin), later(chords_of(future), end)]
    guide = np.r_[later(brief.guide, origin), later(future.notes, end)]
    grid = lay_out(past.metres + plan.frame.metres + future.metres)
    return replace(
        plan,
        brief=Brief(
            grid, controls, guide, chords, np.pad(brief.profiles, (counts, (0, 0)), "edge")
        ),
        origin=origin,
        past=later(past.notes, -origin),
    )
