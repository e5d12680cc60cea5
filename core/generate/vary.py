"""Plan a variation: the theme's bars, with the theme as the model's guide."""

from dataclasses import replace

import numpy as np

from core.generate.endings import closing_on_tonic, ending_on_tonic
from core.generate.habits import Style, style_controls
from core.generate.heat import Heat
from core.generate.plan import Plan
from core.generate.request import Vary
from core.generate.restyle import Subject, accompaniment, bass_under, habit_for, restyled, tempo_for
from core.generate.reworking import Redo
from core.generate.rules import CLASH_MARGIN, Rules, every_onset
from core.generate.surroundings import set_between
from core.generate.techniques import TECHNIQUES
from core.measure.originality import figures_of
from core.measure.texture import clashes
from core.models.brief import Brief
from core.models.controls import Controls, Guide, measure_texture
from core.models.profile import NO_PROFILE
from core.music.harmony import NO_CHORDS, implied_chords
from core.music.keys import to_parallel_key
from core.music.melody import bass_line, is_single_line, lead, top_line
from core.music.metre import Floats
from core.music.notes import LEAD, Notes, make_notes, places, tops, without_doubles
from core.music.piece import DEFAULT_QPM, Piece
from core.styles import IS_MINOR

HEAT, PLAIN_HEAT = Heat(0.9, 0.92), Heat(0.9, 0.99)
"""In a plain variation, a narrow nucleus leaves out the seconds and sevenths that people add."""
BAR_SPREAD, RHYTHM_POWER = 0.22, 0.8
FULLER, FULLNESS_SPREAD, MOST_FULLNESS = 0.15, 0.5, 0.35
"""People's variations differ in how many notes they have, and tend to have more than the theme.
These describe the logarithm of that ratio: its mean and spread at no closeness, and its limit."""
MELODY_SHARES = (0, 0.5, 1), (0, 0.8, 1)
"""Shares of a bar's notes that are kept, and how much of its tune goes with each."""
RESTYLING_EMPHASIS = 2.5
"""The melody and chords are not the style's, so what is left has to say more."""
LEVELS = (40, 96)
"""Mean velocities between which a take has room for dynamics of its own."""
TEXTURE_FROM = 0.8
"""In a new style, this much closeness keeps the accompaniment too."""
PROFILE_FROM = 0.45
"""From this closeness on, a take is told its theme's texture. A freer one would stay too close."""


def subject_of(request: Vary) -> Subject:
    return Subject(request, _in_mode(request.passage, request))


def plan_variation(subject: Subject, style: Style | None, rng: np.random.Generator) -> Plan:
    request, theme = subject.request, subject.theme
    qpm, levels, pedalled = request.qpm, _levels(theme), bool(theme.pedals)
    styling: Controls = {}
    harshest = CLASH_MARGIN * clashes(theme)
    habit = habit_for(theme, style, request, rng) if style else None
    if style and habit:
        if not request.in_place:
            qpm = qpm or tempo_for(subject, habit)
        if not isinstance(request, Redo):
            levels += habit.velocity - levels.mean()
        styling = style_controls(style, habit, qpm or theme.qpm or DEFAULT_QPM)
        pedalled, harshest = style.pedalled, max(harshest, CLASH_MARGIN * habit.clashes)
    frame = theme.at_tempo(qpm)

    white = frame.transposed(theme.key.to_white_keys)
    bare, low = is_single_line(white.notes), request.technique == "bass"
    accompanied = bare and bool(request.style or request.keep or low)
    chords = NO_CHORDS if bare and not accompanied else implied_chords(white, passing=True)
    if accompanied and request.ending == "cadence":
        chords = ending_on_tonic(chords, white)
    voices, must_close = 1 if bare and not accompanied else 8, request.in_place or request.ending
    guide, rules = white.notes, _rules(white, voices, bool(must_close))
    if (request.technique and not bare) or low or "harmony" in request.keep:
        rules = replace(rules, harmony=chords)
    if request.technique in TECHNIQUES:
        guide, rules = TECHNIQUES[request.technique](white, rules, rng)
    rules = replace(_keeping(request.keep, white, rules), clashes=harshest, lingers=bool(style))
    if accompanied and not low:
        rules = replace(rules, bass=bass_under(white, chords, habit))

    controls: Controls = {"minor": theme.key.minor, "qpm": frame.qpm or DEFAULT_QPM}
    hidden, rough = _is_buried(white), white.with_notes(guide)
    new_texture = accompanied or (request.style and request.closeness < TEXTURE_FROM)
    if new_texture and not low:
        guide, rules, how, raised = restyled(subject, rough, rules, chords, habit, styling)
        profile = accompaniment(white, habit) if habit else NO_PROFILE
        hidden = "melody" in request.keep if raised else hidden
    else:
        how = styling | _like(rough, request, rules, rng)
        free = request.technique in TECHNIQUES or request.closeness < PROFILE_FROM
        profile = NO_PROFILE if free else subject.profiles
    controls |= how
    if request.ending == "cadence":
        rules = closing_on_tonic(rules, theme)
    chords = rules.harmony if len(rules.harmony) else chords
    if len(chords):
        controls["exact_chords"] = 1
    brief = Brief(theme.grid, controls, guide, chords, profile)
    release = min(int((theme.notes["onset"] + theme.notes["length"]).max()), theme.end)
    levels = levels.clip(*LEVELS)
    tune = rules.bass if low else rules.inner if hidden else make_notes()
    turns, own = {0: request.style or ""}, figures_of(theme.notes)
    kept = np.isin(places(white.notes), places(np.r_[rules.melody, rules.inner, rules.bass]))
    bound = kept.mean() if {"melody", "bass"} & set(request.keep) else 0
    plan = Plan(
        frame,
        brief,
        rules,
        HEAT if request.technique or style or accompanied else PLAIN_HEAT,
        levels,
        pedalled and not low,
        release,
        turns=turns,
        own=own,
        tune=tune,
        varied=white.notes[: 0 if request.technique or new_texture else None],
        closeness=bound + (1 - bound) * request.closeness,
        emphasis=1 if request.in_place else RESTYLING_EMPHASIS,
    )
    return set_between(plan, *request.surroundings) if any(request.surroundings) else plan


def _in_mode(theme: Piece, request: Vary) -> Piece:
    key = theme.key
    asked = {"minor": True, "major": False}.get(request.technique or "")
    mood = "" if request.in_place else request.style or ""
    minor = IS_MINOR.get(mood, key.minor) if asked is None else asked
    notes = theme.notes if minor == key.minor else to_parallel_key(theme.notes, key)
    sections = (
        theme.sections
        if minor == key.minor
        else tuple(s._replace(key=None) for s in theme.sections)
    )
    return replace(theme, notes=notes, stated_key=replace(key, minor=minor), sections=sections)


def _rules(theme: Piece, max_chord: int, must_close: bool) -> Rules:
    """A variation enters, rests and ends with its theme, so the two have the same bars."""
    grid, struck = theme.grid, theme.notes["onset"]
    bars, onsets = grid.bar_at(struck), every_onset(grid)
    onsets = onsets[np.isin(grid.bar_at(onsets), bars)]
    entries = bars.searchsorted([bars[0], min(theme.first_bar, bars[-1]), bars[-1]])
    strikes = np.unique(struck[entries])
    if bars[0] == bars[-1] and not must_close:
        return Rules(onsets, strikes, max_chord=max_chord)
    return Rules(
        onsets[onsets <= struck[-1]],
        strikes,
        melody=_on_top(top_line(theme.notes), theme)[-1:],
        bass=bass_line(theme.notes)[-1:],
        max_chord=max_chord,
    )


def _keeping(keep: tuple[str, ...], theme: Piece, rules: Rules) -> Rules:
    if "melody" in keep:
        line, inner = _on_top(top_line(theme.notes), theme), lead(theme.notes)
        inner = inner[~np.isin(places(inner), places(line))]
        ornaments = rules.ornaments[~np.isin(rules.ornaments["onset"], line["onset"])]
        rules = replace(rules, melody=line, inner=inner, ornaments=ornaments)
    return replace(rules, bass=bass_line(theme.notes)) if "bass" in keep else rules


def _on_top(line: Notes, theme: Piece) -> Notes:
    """A named track may lie under other notes, and is then no ceiling for the rest."""
    highest = theme.notes[tops(theme.notes)]
    return line[np.isin(places(line), places(highest)) & (not _is_buried(theme))]


def _is_buried(theme: Piece) -> bool:
    """Whether a named melody lies mostly under the top line of the other tracks."""
    tune, others = lead(theme.notes), theme.notes[theme.notes["tracks"] & LEAD == 0]
    if not (len(tune) and len(others)):
        return False
    return bool(np.median(tune["pitch"]) < np.median(top_line(others)["pitch"]) - 2)


def _like(theme: Piece, request: Vary, rules: Rules, rng: np.random.Generator) -> Controls:
    """The whole theme guides, and the variation is about as thick and as high."""
    texture = measure_texture(without_doubles(np.r_[theme.notes, rules.ornaments]), theme.grid)
    names = ["single_line", "mean_density", "mean_pitch", "mean_length"]
    names += ["pace", "melody_pace", "triplets"] if request.technique in TECHNIQUES else []
    names += ["peak", "floor"] if request.technique != "bass" else []
    names += ["density"] if request.technique != "simpler" else []
    # People leave some bars almost alone and change others a lot; their tunes least.
    spread = BAR_SPREAD * 4 * request.closeness * (1 - request.closeness) + 0.04
    shares = (request.closeness + rng.normal(0, spread, len(theme.metres))).clip(0.05, 1)
    # The notes of a bare melody are all tune, so the two shares are one.
    tune = shares if is_single_line(theme.notes) else np.interp(shares, *MELODY_SHARES)
    controls = {name: texture[name] for name in names} | {
        "guide": Guide.THEME,
        "closeness": shares,
        "melody_closeness": 1 if "melody" in request.keep else tune,
    }
    if request.technique in TECHNIQUES:
        return controls
    fuller = 0 if request.in_place else rng.normal(FULLER, FULLNESS_SPREAD)
    ratio = np.exp(np.clip(fuller * (1 - request.closeness), -MOST_FULLNESS, MOST_FULLNESS))
    densities = {name: texture[name] * ratio for name in ("density", "mean_density")}
    return controls | densities | {"rhythm_closeness": shares**RHYTHM_POWER}


def _levels(theme: Piece) -> Floats:
    """Each bar's mean velocity, which leans towards the whole theme's where it has few notes."""
    bars, velocities = theme.grid.bar_at(theme.notes["onset"]), theme.notes["velocity"]
    totals, counts = (np.bincount(bars, w, len(theme.metres)) for w in (velocities, None))
    return (totals + velocities.mean()) / (counts + 1)
