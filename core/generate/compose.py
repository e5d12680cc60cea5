"""Plan new music: phrases over real chord progressions, closed by a cadence or leading back.

Left to itself a small model wanders, or sticks on one chord. With the harmony given and its own
opening to come back to, it spends what it knows on melody and texture.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import cycle, groupby, islice

import numpy as np

from core.generate.form import PHRASE_BARS, Phrase, phrases_of
from core.generate.habits import USUAL_QPM, Style, draw_habit, style_controls, style_profile
from core.generate.heat import Heat
from core.generate.plan import Plan, Return
from core.generate.request import Compose
from core.generate.reworking import Continue
from core.generate.rules import CLASH_MARGIN, Rules, chord_basses, every_onset
from core.generate.surroundings import set_between
from core.learn.habits import Habit, describe
from core.limits import MAX_QPM, MIN_QPM
from core.measure.originality import figures_of
from core.models.brief import Brief
from core.models.controls import Controls, Guide
from core.models.profile import NO_PROFILE, PARTS, read_profile
from core.music.harmony import Chords
from core.music.joining import later
from core.music.keys import Key
from core.music.melody import is_single_line
from core.music.metre import QUARTER, Floats, Grid, Metre
from core.music.notes import HIGHEST, LOWEST, edited, make_notes
from core.music.piece import DEFAULT_QPM, Piece, Section, Tempo
from core.music.symbols import Bars, moved_chords, parse_chords, place_chords
from core.styles import IS_MINOR

RETURN_CLOSENESS, RETURN_MELODY_CLOSENESS = 0.55, 0.75
HEAT = Heat(1.0, 0.97)
"""Any cooler, and pieces stick in loops."""
FATIGUE = 0.6
"""Without it, melodies repeat a note nearly twice as often as real ones do."""
MOMENTUM = 0.8
"""Without it, melodies turn back as often as random notes do."""
LIFTS = (0, 6, -5)
SWELL = np.array([-3.0, -1, 1, 0, 1, 4, 3, -2])
"""Velocities of ideas A to C above the piece's, and of a bar above its phrase's. Loud is dense."""
LOW_C = 36
"""The bass of a typed chord lies in the octave from here up."""
DEEPEST = (27, 43)
"""In any key, these are still on the keyboard."""
CLIMAX = 9
"""The most semitones by which it rises above its phrase."""
RISE_BARS = 2
"""On a path, a new style's density and loudness arrive over this many bars."""
CADENCES = {False: parse_chords("G7|C"), True: parse_chords("E7|Am")}
PLAIN_CHORDS = {False: "C|G|Am|F|C|Dm|F|G", True: "Am|F|C|G|Am|Dm|F|E"}
"""For a mode that a style's songs never use. Both tables go by whether it is minor."""


@dataclass(frozen=True)
class _Sketch:
    """One phrase, with the habits of its style's opening and of its own idea."""

    phrase: Phrase
    style: Style
    minor: bool
    manner: Habit
    idea: Habit

    @property
    def chords(self) -> Bars:
        text = self.idea.chords if self.idea.minor == self.minor else PLAIN_CHORDS[self.minor]
        return list(islice(cycle(parse_chords(text)), self.phrase.bars))

    @property
    def lift(self) -> int:
        return sum(LIFTS[(ord(letter) - ord("A")) % len(LIFTS)] for letter in self.phrase.letters)

    def controls(self, qpm: float) -> Controls:
        """The idea's contour, in the opening's register, gives the melody somewhere to go."""
        manner, idea, bars = self.manner, self.idea, self.phrase.bars
        rise = np.nanmean(manner.peaks) - np.nanmean(idea.peaks) + self.lift / 2
        peaks = (np.resize(idea.peaks, bars) + rise).clip(max=manner.highest)
        floors = np.resize(idea.floors, bars) + 12 * round((manner.lowest - idea.lowest) / 12)
        return style_controls(self.style, manner, qpm) | {
            "minor": self.minor,
            "peak": peaks,
            "floor": floors if idea.minor == self.minor else np.nan,
            "phrase_bar": np.arange(bars) % 4.0,
        }

    def profile(self, metre: Metre, qpm: float, typed: bool) -> Floats:
        """The opening's texture, and the degrees of the scale that go with the idea's chords."""
        texture = style_profile(self.manner, metre, qpm, PARTS.keys() - {"degrees"})
        if typed or self.idea.minor != self.minor:
            return texture
        return texture + read_profile(self.idea.profile, {"degrees"})


def plan_piece(request: Compose, styles: Mapping[str, Style], rng: np.random.Generator) -> Plan:
    first = styles[request.styles[0]]
    usual = float(np.median([habit.qpm for style in styles.values() for habit in style.habits]))
    bars, qpm, release = request.length(float(np.clip(usual, *USUAL_QPM)))
    asked = request.asked_key
    mode = asked.minor if asked else IS_MINOR.get(first.name)
    opening = draw_habit(
        first.habits,
        rng,
        minor=mode,
        metre=request.metre,
        qpm=qpm or (usual if request.path else None),
    )
    qpm = qpm or float(np.clip(opening.qpm, MIN_QPM, MAX_QPM))
    key = asked or Key(opening.tonic, opening.minor if mode is None else mode)

    frame = Piece(
        make_notes(), (request.metre,) * bars, (Tempo(0, qpm),), key, loops=request.ending == "loop"
    )
    phrases, sections = request.outline(bars)
    modes = {name: key.minor if asked else IS_MINOR.get(name, key.minor) for name in styles}
    sketches = _sketched(phrases, styles, modes, {phrases[0].idea: opening}, frame, rng)
    keys = {sketch.phrase.start: key.relative(sketch.minor) for sketch in sketches}
    named = tuple(Section(bar, name, keys[bar]) for bar, name in sections)
    frame = replace(frame, sections=named, stated_key=key.relative(sketches[-1].minor))
    typed = moved_chords(request.chords_for(bars, len(request.form or "A")), key.to_white_keys)
    plan = _planned(frame, release, sketches, typed)
    return _leading_back(plan) if frame.loops else plan


def plan_continuation(
    request: Continue, styles: Mapping[str, Style], rng: np.random.Generator
) -> Plan:
    """The theme's opening is the idea A, so new music comes first and then that returns."""
    theme = request.passage
    key, qpm = (
        theme.key_at(len(theme.metres) - 1),
        theme.tempos[-1].qpm if theme.tempos else DEFAULT_QPM,
    )
    bars, _, release = request.length(qpm)
    frame = Piece(make_notes(), (request.metre,) * bars, (Tempo(0, qpm),), key)
    white, total = theme.transposed(key.to_white_keys), len(theme.metres)
    opening = Phrase(theme.first_bar - total, min(PHRASE_BARS, theme.bars), request.style, "A")
    own = describe(white, theme.first_bar, key, theme.notes["velocity"].mean())
    latest = int(theme.grid.bar_at(theme.notes["onset"][-1:])[0])
    manner = describe(
        white, max(latest + 1 - PHRASE_BARS, theme.first_bar), key, own.velocity
    )._replace(qpm=qpm)

    pool = [habit for style in styles.values() for habit in style.habits]
    style = styles[request.style] if request.style else Style("", None, pool, bool(theme.pedals))
    if request.style:
        manner = draw_habit(pool, rng, minor=key.minor, metre=request.metre, qpm=qpm)
    phrases = list(phrases_of(0, bars, request.style, skip=2))
    named, modes = {request.style or "": style}, {request.style or "": key.minor}
    sketches = _sketched(phrases, named, modes, {opening.idea: own}, frame, rng)
    sketches = [replace(sketch, manner=manner) for sketch in sketches]
    source = _Sketch(opening, style, key.minor, manner, own)
    typed = moved_chords(request.chords_for(bars), key.to_white_keys)
    plan = _planned(frame, release, sketches, typed, (source, theme.grid))
    if is_single_line(theme.notes) and not request.style:
        if typed:  # a bare melody's profile would leave them unplayed
            plan = replace(plan, brief=replace(plan.brief, profile=NO_PROFILE))
        else:
            plan = _unaccompanied(plan, manner.mean_pitch)
    return set_between(replace(plan, own=figures_of(theme.notes)), theme, None)


def _sketched(
    phrases: list[Phrase],
    styles: Mapping[str, Style],
    modes: Mapping[str, bool],
    ideas: dict[tuple[str | None, str], Habit],
    frame: Piece,
    rng: np.random.Generator,
) -> list[_Sketch]:
    """Draw a habit for each idea that has none yet."""
    sketches, manners = [], dict[str, Habit]()
    for phrase in phrases:
        name = phrase.style or ""
        if phrase.idea not in ideas:
            used = {habit.chords for habit in ideas.values()}
            fresh = [h for h in styles[name].habits if h.chords not in used] or styles[name].habits
            qpm = frame.tempos[0].qpm
            ideas[phrase.idea] = draw_habit(
                fresh, rng, minor=modes[name], metre=frame.metres[0], qpm=qpm
            )
        manner = manners.setdefault(name, ideas[phrase.idea])
        sketches.append(_Sketch(phrase, styles[name], modes[name], manner, ideas[phrase.idea]))
    return sketches


def _planned(
    frame: Piece,
    release: int,
    sketches: list[_Sketch],
    typed: Bars,
    theme: tuple[_Sketch, Grid] | None = None,
) -> Plan:
    """`theme` is an idea that was stated before the frame, in the bars of that grid."""
    grid, bars, qpm = frame.grid, len(frame.metres), frame.tempos[0].qpm
    sizes = [sketch.phrase.bars for sketch in sketches]
    each = [sketch.controls(qpm) for sketch in sketches]
    controls = {
        name: np.concatenate(
            [np.broadcast_to(c[name], n) for c, n in zip(each, sizes, strict=True)]
        ).astype(float)
        for name in each[0]
    }
    swell = np.concatenate([(sketch.lift + SWELL)[: sketch.phrase.bars] for sketch in sketches])
    levels = np.repeat([float(sketch.manner.velocity) for sketch in sketches], sizes)
    legs = [list(leg) for _, leg in groupby(sketches, lambda sketch: sketch.phrase.style)]
    for leg in legs:
        _shape(controls, levels, leg)

    if typed:
        symbols = typed
        controls["floor"][:] = np.nan
    else:
        symbols = _closed([bar for sketch in sketches for bar in sketch.chords], sketches, frame)
        controls["floor"][-2:] = np.nan  # the cadence has its own bass
    chords = place_chords(symbols, grid)
    if bars == 1 and not frame.loops:  # it still has a last chord to hold
        middle = edited(chords[-1:], onset=grid.beats[(len(grid.beats) - 1) // 2])
        chords = np.r_[chords, middle[middle["onset"] > chords["onset"][-1]]]
    briefest = min(QUARTER // 4, frame.metres[-1].ticks)
    chords = chords[chords["onset"] <= max(release - briefest, 0)]
    returns, recalled = _returns(sketches, symbols, grid, theme)
    left = np.arange(bars)[::-1]
    told: Controls = {
        **controls,
        "qpm": qpm,
        "exact_chords": 1,
        "density": controls["mean_density"] * (1 + swell / 40),
        "bars_left": np.inf if frame.loops else np.where(left < 2, left, np.inf),
        "guide": recalled * Guide.THEME,
        "closeness": recalled * RETURN_CLOSENESS,
        "melody_closeness": recalled * RETURN_MELODY_CLOSENESS,
    }
    profiles = [sketch.profile(frame.metres[0], qpm, bool(typed)) for sketch in sketches]
    harshest = CLASH_MARGIN * max(sketch.manner.clashes for sketch in sketches)
    return Plan(
        frame,
        Brief(grid, told, chords=chords, profile=np.repeat(profiles, sizes, 0)),
        replace(
            _rules(frame, chords, sketches[-1].manner.lowest, strict=bool(typed)), clashes=harshest
        ),
        HEAT,
        levels=levels + swell,
        pedalled=all(sketch.style.pedalled for sketch in sketches),
        release=release,
        returns=returns,
        turns={int(grid.barlines[leg[0].phrase.start]): leg[0].style.name for leg in legs},
    )


def _shape(controls: dict[str, Floats], levels: Floats, leg: list[_Sketch]) -> None:
    """A stretch in one style rises out of the one before, and has one climax, late on."""
    start, stop = leg[0].phrase.start, leg[-1].phrase.start + leg[-1].phrase.bars
    rise = min(RISE_BARS, (stop - start) // 4) * bool(start)
    for values in (controls["mean_density"], controls["mean_pace"], levels):
        values[start : start + rise] = np.linspace(values[start - 1], values[start], rise + 2)[1:-1]
    if stop - start > PHRASE_BARS:
        late = controls["peak"][(start + stop) // 2 : stop - 2]
        summit = np.nan_to_num(late).argmax()
        late[summit] = min(late[summit] + CLIMAX, leg[0].manner.highest)


def _closed(bars: Bars, sketches: list[_Sketch], frame: Piece) -> Bars:
    """With the dominant before the last bar or, in a loop, before the first comes round again.

    In a short phrase it gets only the end of its bar, where a bar can hold two chords.
    """
    (dominant,), tonic = CADENCES[sketches[0 if frame.loops else -1].minor]
    bars, divisible = bars if frame.loops else bars[:-1], len(frame.metres[0].beat_ticks) > 1
    if len(bars) > 1 or (bars and divisible):
        shared = divisible and (frame.loops or sketches[-1].phrase.bars < PHRASE_BARS)
        bars = [*bars[:-1], [*bars[-1][:shared], dominant]]
    return bars if frame.loops else [*bars, tonic]


def _returns(
    sketches: list[_Sketch], chords: Bars, grid: Grid, theme: tuple[_Sketch, Grid] | None
) -> tuple[tuple[Return, ...], Floats]:
    """The phrases that come back, and for each bar 1 if it lies in one, or else NaN.

    A phrase recalls its first three quarters, for as long as the chords are the same.
    """
    returns, recalled = [], np.full(len(chords), np.nan)
    firsts: dict[tuple[str | None, str], tuple[int, Bars]] = {}
    if theme:
        source, before = theme
        tick = int(before.barlines[source.phrase.start - 1] - before.barlines[-1])
        ticks = np.diff(before.barlines)[source.phrase.start :][: source.phrase.bars]
        firsts[source.phrase.idea] = tick, source.chords * bool((ticks == grid.barlines[1]).all())
    for phrase in (sketch.phrase for sketch in sketches):
        start, bars = phrase.start, phrase.bars
        own = chords[start : start + bars]
        tick, first = firsts.setdefault(phrase.idea, (int(grid.barlines[start]), own))
        same = [a[:1] == b[:1] for a, b in zip(first, own[: bars - bars // 4], strict=False)]
        stop = start + [*same, False].index(False)
        if tick < grid.barlines[start] and stop > start:
            returns.append(Return(tick, *grid.barlines[[start, stop]].tolist()))
            recalled[start:stop] = 1
    return tuple(returns), recalled


def _rules(frame: Piece, chords: Chords, lowest: int, strict: bool) -> Rules:
    """Each phrase opens on its downbeat, chords arrive as planned, and the last is held.

    `strict` chords were typed: each is struck over its bass, and binds every beat.
    """
    grid, onsets, last = frame.grid, every_onset(frame.grid), frame.grid.barlines[-2]
    # Most styles were only ever heard in 4/4, and would blur the dotted beats of 6/8 or 7/8.
    dotted = (np.diff(grid.beats) != QUARTER).any()
    strikes = np.r_[grid.beats[:-1] if dotted else grid.barlines[:-1:4], last]
    if not frame.loops:
        onsets, strikes = (ticks[ticks <= chords["onset"][-1]] for ticks in (onsets, strikes))
    rooted = chords if strict else chords[-1:][: not frame.loops]
    floors = np.full(len(rooted), LOW_C)
    if not frame.loops:  # the last bass goes about as deep as the style ever does
        floors[-1] = np.clip(lowest - 5, *DEEPEST)
    return Rules(
        onsets,
        strikes,
        bass=chord_basses(rooted, floors, frame.end),
        harmony=chords,
        free_beats=not strict,
        closes=not frame.loops,
        fatigue=FATIGUE,
        momentum=MOMENTUM,
    )


def _leading_back(plan: Plan) -> Plan:
    """While it writes the last bar, the model sees the first one coming."""
    frame, first = plan.frame, plan.frame.metres[0]
    plan = set_between(plan, None, Piece(make_notes(), (first,)))
    chords = plan.brief.chords
    again = later(chords[chords["onset"] < first.ticks], frame.end)
    back = Return(0, frame.end, frame.end + first.ticks)
    return replace(
        plan, brief=replace(plan.brief, chords=np.r_[chords, again]), returns=(*plan.returns, back)
    )


def _unaccompanied(plan: Plan, register: float) -> Plan:
    """One note at a time, ending on the last chord's bass in the melody's own octave."""
    final = plan.rules.bass[-1:].copy()
    register = float(np.clip(register, LOWEST + 12, HIGHEST - 12))  # on the keyboard in any key
    final["pitch"] += 12 * round((register - final["pitch"][0]) / 12)
    strikes = np.r_[plan.rules.strikes, plan.rules.bass["onset"]]
    rules = replace(plan.rules, strikes=strikes, melody=final, bass=make_notes(), max_chord=1)
    brief = replace(plan.brief, controls=plan.brief.controls | {"single_line": 0, "floor": np.nan})
    return replace(plan, brief=brief, rules=rules)
