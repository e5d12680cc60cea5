"""What a take must do, whatever the model would like. Pitches are in C major or A minor."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.models.words import SIZES, STEP
from core.music.harmony import NO_CHORDS, Chords, chord_tones
from core.music.metre import QUARTER, Grid, Ints
from core.music.notes import Notes, make_notes

Mask = NDArray[np.bool_]

KEYS = np.arange(SIZES[0])
SHORTEST_GAP = 3
"""In steps: a 32nd note."""
CLASH_MARGIN = 2
"""A take may clash this many times as often as its habit or theme. Most stay well under it."""


@dataclass(frozen=True, eq=False)
class Rules:
    onsets: Ints
    """Ticks at which notes may be struck."""
    strikes: Ints
    """Ticks at which a note has to be struck. The first of them opens the take."""
    melody: Notes = field(default_factory=make_notes)
    """Played as written, with nothing struck above them while they sound."""
    lingers: bool = False
    """Whether the model may hold the melody's notes for longer than they are written."""
    ornaments: Notes = field(default_factory=make_notes)
    """More notes of the top line, whose pitches the model chooses near the ones given."""
    bass: Notes = field(default_factory=make_notes)
    """Played as written, with nothing struck below them while they sound."""
    inner: Notes = field(default_factory=make_notes)
    """Played as written, with other notes on either side."""
    harmony: Chords = field(default_factory=NO_CHORDS.copy)
    """Only their tones are struck on beats."""
    free_beats: bool = False
    """Whether a chord binds only the beat on which it arrives."""
    closes: bool = True
    """Whether the last chord binds every note, on a beat or not."""
    max_chord: int = 8
    clashes: float = 1
    """The share of notes that may be struck a semitone or a minor ninth under another."""
    fatigue: float = 0
    """Nats by which the tune's last pitch grows less likely with each strike in a row."""
    momentum: float = 0
    """Nats by which a step grows more likely if it goes on the way that the tune is going."""


def subdivisions(grid: Grid, *spacings: int) -> Ints:
    """The ticks that lie a multiple of any of these spacings after their barline."""
    ticks = np.arange(0, grid.barlines[-1], STEP)
    return ticks[(grid.offset_at(ticks)[:, None] % spacings == 0).any(1)]


def every_onset(grid: Grid) -> Ints:
    """32nd notes and triplet sixteenths."""
    return subdivisions(grid, QUARTER // 8, QUARTER // 6)


def chord_basses(chords: Chords, lowest: int | Ints, end: int) -> Notes:
    """Each chord's bass, in the octave from `lowest` up, held until the next chord or `end`."""
    onsets = chords["onset"]
    return make_notes(onsets, np.diff(onsets, append=end), lowest + (chords["bass"] - lowest) % 12)


class Timetable:
    """The rules, laid out by step."""

    def __init__(self, rules: Rules, grid: Grid) -> None:
        self.end = int(grid.barlines[-1]) // STEP
        self.melody, self.ornaments = (
            {onset // STEP: (pitch, length) for onset, length, pitch, *_ in notes.tolist()}
            for notes in (rules.melody, rules.ornaments)
        )
        """Each maps a step to a pitch and a length in ticks."""
        self.under: dict[int, dict[int, int]] = {}
        """The lengths of the other notes that a step must strike, by pitch."""
        for onset, length, pitch, *_ in np.r_[rules.inner, rules.bass].tolist():
            self.under.setdefault(onset // STEP, {})[pitch] = length
        self.stops = np.unique(
            [*rules.strikes // STEP, *self.melody, *self.ornaments, *self.under, self.end]
        )
        """Steps that no gap may jump over."""
        self.open = np.zeros(self.end + 1, bool)
        self.open[rules.onsets // STEP] = True
        self.open[: self.stops[0]] = False
        for crowding in range(1, SHORTEST_GAP):
            self.open[(self.stops - crowding).clip(0)] = False
        self.open[self.stops] = True

        self._ceiling = self._while_sounding(np.r_[rules.melody, rules.ornaments], len(KEYS))
        self._ceiling[list(self.ornaments)] = len(KEYS)
        self._floor = self._while_sounding(rules.bass, 0)
        self._held = self._while_sounding(rules.inner, -1)
        self._tones = np.r_[np.ones((1, 12), bool), chord_tones(rules.harmony)][:, KEYS % 12]
        self._chord = np.zeros(self.end + 1, int)
        bound = rules.harmony["onset"] if rules.free_beats else grid.beats
        self._chord[bound // STEP] = rules.harmony["onset"].searchsorted(bound, "right")
        for onset in rules.harmony["onset"][-1:][: rules.closes]:
            self._chord[onset // STEP :] = len(rules.harmony)

    def _while_sounding(self, notes: Notes, otherwise: int) -> Ints:
        pitches = np.full(self.end + 1, otherwise)
        for onset, length, pitch, *_ in np.sort(notes, order="onset").tolist():
            pitches[onset // STEP : (onset + length) // STEP] = pitch
        return pitches

    def over_bass(self, step: int) -> Mask:
        return np.greater(KEYS, self._floor[step])

    def room(self, step: int) -> Mask:
        """The keys between the bass and the melody, but for one that an inner part holds."""
        between = self.over_bass(step) & (self._ceiling[step] > KEYS)
        return between & np.not_equal(KEYS, self._held[step])

    def harmony(self, step: int) -> Mask:
        tones: Mask = self._tones[self._chord[step]]
        return tones
