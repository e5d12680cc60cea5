"""The variation paper's measures.

In `known_scores.json`, the similarities and keys are what the paper's own programs give (maia-hash
0.0.24 and maia-util 0.3.7). The translational coefficients follow from its formula.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import ritornello
from core.measure.fingerprint import fingerprints, similarity
from core.measure.texture import (
    accents,
    clashes,
    in_scale,
    leaps,
    notes_a_second,
    onward,
    repeated_notes,
)
from core.measure.variation import (
    compare,
    copied_bars,
    profile_key,
    shared_notes,
    translational_coefficient,
)
from core.music.keys import Key
from core.music.notes import edited, make_notes, ordered
from tests.files import abc, theme_midi

KNOWN = json.loads(Path(__file__).with_name("known_scores.json").read_text())
THEME = ritornello.read(theme_midi()).piece


@pytest.mark.parametrize("case", KNOWN["fingerprint"])
def test_similarity_matches_the_papers_programs(case):
    query, lookup = (np.array(case[name], float) for name in ("query", "lookup"))
    keys = fingerprints(query).keys
    assert (len(keys), len(set(keys))) == (case["query_triples"], case["query_distinct_keys"])
    assert similarity(query, lookup) == case["score_evaluation"]
    assert similarity(query, lookup, np.ptp(query[:, 0]) + 1) == case["score_extraction"]
    assert similarity(query, lookup, 100) == case["score_calibration"]


@pytest.mark.parametrize("case", KNOWN["features"])
def test_key_and_translational_coefficient(case):
    onsets, pitches, lengths = np.array(case["points"]).T
    notes = make_notes(onsets * 480, lengths * 480, pitches)
    assert profile_key(notes) == Key.parse(case["key"])
    assert translational_coefficient(notes) == pytest.approx(case["tc_from_formula"], abs=1e-6)


def test_transposing_keeps_similarity_and_repetition_but_not_the_key():
    same, moved = (compare(THEME.notes, THEME.transposed(step).notes) for step in (0, 1))
    assert same.ss == moved.ss > 50
    assert same.tc == moved.tc == [0] * 7
    assert (same.ksc, moved.ksc) == ([True] * 7, [False] * 7)


def test_a_bar_runs_from_after_its_barline_to_the_next_inclusive():
    def first_bar_change(onset):
        notes = THEME.notes
        pitches = notes["pitch"] + 6 * ((notes["onset"] == onset) & (notes["pitch"] > 60))
        return compare(notes[:7], ordered(edited(notes, pitch=pitches))[:7]).ss

    assert first_bar_change(0) == 100
    assert first_bar_change(4 * 480) < 100


def test_shared_notes_and_copied_bars():
    theme, other = (ritornello.read(abc(f"C D E F | {bar} |")).piece for bar in ("G4", "G2 A2"))
    assert shared_notes(theme, other) == 2 * 5 / 11
    assert copied_bars(theme, other) == 0.5


def test_faults_of_melody_and_harmony():
    line, chords = (
        ritornello.read(abc(body)).piece for body in ("C C G e | d4", "[EF] [CE] [B,c]2")
    )
    assert (repeated_notes(line), leaps(line), clashes(line)) == (1 / 4, 1 / 4, 0)
    assert clashes(chords) == 2 / 6


@pytest.mark.parametrize(
    ("tune", "share"),
    [("C D D E | F4", 1), ("C E C E | C4", 0), ("C D E D | C4", 2 / 3), ("C4", 0)],
)
def test_a_tune_goes_onward_unless_it_turns(tune, share):
    assert onward(ritornello.read(abc(tune)).piece) == share


def test_texture():
    piece = ritornello.read(abc("C D E F | G ^G A B |")).piece
    assert (in_scale(piece), notes_a_second(piece)) == (7 / 8, 8 / 5)


def test_a_waltz_leans_on_its_downbeat_and_a_march_barred_in_three_does_not():
    waltz, march = (
        ritornello.read(abc(body, time="3/4")).piece
        for body in ("[C,e] E G | " * 4, "[C,e] E [C,e] | E [C,e] E | " * 2)
    )
    assert (accents(waltz)[0], accents(march)[0]) == (3, 1)
