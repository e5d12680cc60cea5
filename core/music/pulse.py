"""Find the beats and bars of music that was played without a click.

One dynamic programme runs over (a beat's time, its place in the bar, its length). It rewards
onsets that fall on plain subdivisions, accents on beats, and new harmony over a low note on
downbeats, and it charges for every change of tempo.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.music.metre import QUARTER, Floats, Ints, Metre
from core.music.notes import edited, ordered, sounding
from core.music.piece import EARLY, Piece, Tempo

FRAME_SECONDS = 0.025
PERIODS = np.arange(13, 59)
"""Beat lengths in frames: 185 down to 41 a minute."""
LEAD = 2 * PERIODS[-1]
"""Frames before the first note."""
CHORD_SECONDS = 0.045
# Where in a beat onsets fall, and how often.
_PHASES = np.array([0, 1, 1 / 2, 1 / 4, 3 / 4, 1 / 3, 2 / 3])
_PHASE_SHARES = np.array([0.4, 0.4, 0.33, 0.08, 0.11, 0.02, 0.03])


@dataclass(frozen=True)
class Listener:
    """What the tracker expects, in log-odds. The values were tuned on training songs."""

    timing_seconds: float = 0.03
    stray_share: float = 0.1
    accent: float = 1.5
    struck_beat: float = 1.5
    lightest_beat: float = -np.inf
    """However light its note, a struck beat counts for this much more than a silent one."""
    downbeat: float = 2.0
    downbeat_cost: float = 1.0
    usual_beat_seconds: float = 0.66
    tempo_pull: float = 1.0
    steadiness: float = 16.0
    """The cost of a change of tempo, times its log ratio."""
    odd_bar_cost: float = np.inf


STEADY = Listener(usual_beat_seconds=0.75, tempo_pull=1.5, odd_bar_cost=12)
"""For whole recordings by professionals, which keep time but may slip in a short bar."""
FREE = Listener(timing_seconds=0.04, accent=2.5, lightest_beat=1.2, downbeat=3.5, steadiness=10)
"""For a theme played in, with any amount of rubato."""


class Pulse(NamedTuple):
    score: float
    seconds: Floats
    """Each beat's time."""
    places: Ints
    """Each beat's place in its bar, from 0."""
    beats_a_bar: int


def find_pulse(piece: Piece, counts: tuple[int, ...], listener: Listener) -> Pulse:
    """The best pulse with any of `counts` beats to a bar. The first count wins a close call."""
    times, accents, arrivals = _strikes(piece)
    frames = np.rint((times - times[0]) / FRAME_SECONDS).astype(int) + LEAD

    def spread(values: Floats) -> Floats:
        spikes = np.bincount(frames, values, frames[-1] + PERIODS[-1] + 1)
        return np.convolve(spikes, [0.25, 0.85, 1, 0.85, 0.25], "same")

    beat = spread((listener.accent * accents + listener.struck_beat).clip(listener.lightest_beat))
    evidence = _subdivision_fit(np.bincount(frames, minlength=len(beat)), listener) + beat[:, None]
    downbeat = spread(listener.downbeat * arrivals) - listener.downbeat_cost
    paths = [_best_path(evidence, downbeat, count, listener) for count in counts]
    best = max(paths, key=lambda p: p.score - (p.beats_a_bar != counts[0]) * 0.07 * abs(p.score))

    found = best.seconds + times[0]
    nearest = times[np.searchsorted((times[1:] + times[:-1]) / 2, found)]
    return best._replace(seconds=np.where(abs(nearest - found) < 0.06, nearest, found))


def _standardised(values: Floats, least_spread: float) -> Floats:
    return (values - values.mean()) / max(float(values.std()), least_spread)


def _strikes(piece: Piece) -> tuple[Floats, Floats, Floats]:
    """Each chord or single note's time, its accent, and how much it feels like a bar's start."""
    notes = piece.notes
    onsets = piece.seconds_at(notes["onset"])
    lengths = piece.seconds_at(notes["onset"] + notes["length"]) - onsets
    strike = np.cumsum(np.diff(onsets, prepend=onsets[0]) > CHORD_SECONDS)
    times = np.bincount(strike, onsets) / np.bincount(strike)
    low = notes["pitch"] <= np.percentile(notes["pitch"], 25)
    weights = notes["velocity"] * (0.3 + lengths.clip(0, 1.5)) * (1 + low)
    accents = _standardised(np.log(np.bincount(strike, weights)), 0.1)

    # Pitch classes heard so far, every 50 ms, to compare the moments before and after a strike.
    timed = edited(notes, onset=(onsets - onsets[0]) * 1000, length=lengths.clip(0.2, 2) * 1000)
    edges = np.arange(-1500, timed["onset"][-1] + 1600, 50)
    classes = sounding(edited(timed, pitch=notes["pitch"] % 12), edges)[:, :12].cumsum(0)
    now = ((times - onsets[0]) * 20).astype(int) + 29
    before, after = (np.sqrt(classes[now + k] - classes[now + k - 25]) for k in (0, 25))
    norms = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    novelty = 1 - (before * after).sum(1) / norms.clip(1e-9)

    lowest = np.minimum.reduceat(notes["pitch"], np.flatnonzero(np.diff(strike, prepend=-1)))
    depth = np.convolve(np.pad(lowest, 4, "edge"), np.ones(9) / 9, "valid") - lowest
    arrivals = accents + _standardised(novelty.clip(0, 0.6), 0.05) + _standardised(depth, 4)
    return times, accents, _standardised(arrivals, 0.5)


def _subdivision_fit(strikes: Ints, listener: Listener) -> Floats:
    """How well a beat of each length, ending at each frame, explains its onsets."""
    columns = []
    for period in PERIODS:
        seconds = period * FRAME_SECONDS
        distance = ((1 - np.arange(period) / period)[:, None] - _PHASES) * seconds
        density = np.exp(-0.5 * (distance / listener.timing_seconds) ** 2) @ _PHASE_SHARES
        odds = listener.stray_share + (1 - listener.stray_share) * density / density.mean()
        pull = listener.tempo_pull * seconds * np.log2(seconds / listener.usual_beat_seconds) ** 2
        columns.append(np.convolve(strikes, np.log(odds))[: len(strikes)] - pull)
    return np.stack(columns, 1)  # [frames, periods]


def _best_path(evidence: Floats, downbeat: Floats, count: int, listener: Listener) -> Pulse:
    """Times are counted from the first note, and the path reaches past both ends of the music."""
    total, places = len(evidence), np.arange(count)
    stress = np.where(places == 0, 1, 0.35 * (2 * places == count) * (count > 2))
    slope = listener.steadiness * np.log(PERIODS)
    cut_short = np.where(places == count - 1, 0, np.where(places, listener.odd_bar_cost, np.inf))

    # `onward` is the best score with which a beat can be left, by the next one's place and length.
    score, onward = np.zeros((2, total, count, len(PERIODS)), np.float32)
    for start in range(LEAD - PERIODS[-1], total, PERIODS[0]):
        block = np.arange(start, min(start + PERIODS[0], total))
        before = onward[block[:, None] - PERIODS, :, PERIODS - PERIODS[0]].swapaxes(1, 2)
        now = score[block] = (
            before + evidence[block, None] + (downbeat[block, None] * stress)[..., None]
        )
        moved = np.concatenate([(now - cut_short[:, None]).max(1, keepdims=True), now[:, :-1]], 1)
        slower = np.maximum.accumulate(moved + slope, -1) - slope
        faster = np.maximum.accumulate((moved - slope)[..., ::-1], -1)[..., ::-1] + slope
        onward[block] = np.maximum(slower, faster)

    ending = score[-PERIODS[-1] :]
    frame, place, period = map(int, np.unravel_index(ending.argmax(), ending.shape))
    path = [(frame + total - len(ending), place)]
    while path[-1][0] > LEAD - 3:
        frame = path[-1][0] - PERIODS[period]
        costs = np.where(places == place - 1, 0, np.inf) if place else cut_short
        options = score[frame] - costs[:, None] - np.abs(slope - slope[period])
        place, period = divmod(int(options.argmax()), len(PERIODS))
        path.append((frame, place))
    frames, found = np.array(path[::-1]).T
    return Pulse(float(ending.max()), (frames - LEAD) * FRAME_SECONDS, found, count)


def on_pulse(piece: Piece, pulse: Pulse, beat_ticks: int = QUARTER) -> Piece:
    """The same performance on its own beats and bars, at its mean tempo.

    Time zero becomes the barline before the first note.
    """
    seconds = np.r_[
        pulse.seconds, pulse.seconds[-1] + np.diff(pulse.seconds)[-1] * np.arange(1, 17)
    ]
    beats = (np.arange(len(seconds)) + pulse.places[0]) * beat_ticks

    def moved(ticks: Ints) -> Ints:
        return np.rint(np.interp(piece.seconds_at(ticks), seconds, beats)).astype(np.int64)

    notes = piece.notes
    onsets, ends = moved(notes["onset"]), moved(notes["onset"] + notes["length"])
    barlines = np.unique(np.r_[0, beats[np.flatnonzero(pulse.places == 0)]])
    first, last = barlines.searchsorted(onsets[[0, -1]] + EARLY, side="right") - 1
    barlines = np.r_[barlines[first : last + 1], barlines[last] + pulse.beats_a_bar * beat_ticks]
    zero = int(barlines[0])

    qpm = 60 * beat_ticks / QUARTER / float(np.diff(pulse.seconds).mean())
    pedals = (moved(np.array(piece.pedals, np.int64).reshape(-1, 2)) - zero).clip(0)
    unit = 4 if beat_ticks == QUARTER else 8
    return Piece(
        ordered(edited(notes, onset=(onsets - zero).clip(0), length=(ends - onsets).clip(1))),
        tuple(Metre(int(ticks) * unit // (4 * QUARTER), unit) for ticks in np.diff(barlines)),
        (Tempo(0, round(qpm, 1)),),
        piece.stated_key,
        tuple((down, up) for down, up in pedals.tolist() if up > down),
    )
