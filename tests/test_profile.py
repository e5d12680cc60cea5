"""Profiles of texture, and how takes follow them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ritornello
from core.generate.habits import Style, style_profile
from core.generate.repertoire import Repertoire
from core.generate.request import Vary
from core.generate.vary import plan_variation, subject_of
from core.learn.habits import describe, find_habits
from core.learn.song import Song
from core.models.profile import PARTS, bins_of, measure_profile, read_profile, roots_of
from core.music.joining import later
from core.music.keys import Key
from core.music.metre import COMMON_TIME, QUARTER, Metre, lay_out
from core.music.notes import make_notes, without_doubles
from core.music.quantise import quantised
from core.music.theme import Theme
from tests.files import abc
from train.contrast import set_apart


def piece(tune):
    return quantised(ritornello.read(abc(tune)).piece)


BLOCKS = piece(
    "[C,G,Ec][C,G,Ee][C,G,Eg][C,G,Ee] | [F,,C,Ac][F,,C,Af][F,,C,Aa][F,,C,Af] |"
    "[G,,D,Bd][G,,D,Bg][G,,D,Bd][G,,D,Bg] | [C,G,Ee][C,G,Eg][C,G,Ee][C,G,Ec] |" * 2
)
BROKEN = piece(
    "[C,e]/G,/C/E/ [C,g]/G,/C/E/ | [F,,f]/C,/F,/A,/ [F,,a]/C,/F,/A,/ |"
    "[G,,g]/D,/G,/B,/ [G,,d]/D,/G,/B,/ | [C,e]/G,/C/E/ [C,c]/G,/C/E/ |" * 2
)


def shares(music, part):
    return roots_of(measure_profile(music.notes, music.grid))[bins_of({part})] ** 2


@pytest.mark.parametrize(
    ("music", "part", "expected"),
    [
        (BLOCKS, "chord_sizes", {3: 1}),
        (BROKEN, "chord_sizes", {0: 0.75, 1: 0.25}),
        (BLOCKS, "gaps", {9: 1}),
        (BROKEN, "gaps", {6: 1}),
        (BLOCKS, "holds", {2: 1}),
        (BLOCKS, "tune_places", {0: 0.25, 1: 0.25, 2: 0.25, 3: 0.25}),
    ],
)
def test_histograms_that_can_be_counted_by_hand(music, part, expected):
    found = shares(music, part)
    np.testing.assert_allclose(found, [expected.get(n, 0) for n in range(len(found))], atol=0.04)


@given(
    st.lists(st.tuples(st.integers(0, 71), st.integers(1, 99), st.integers(15, 114)), min_size=1),
    st.sampled_from([Metre(3, 4), Metre(6, 8), Metre(7, 8), COMMON_TIME]),
)
def test_any_notes_have_a_whole_profile(rows, metre):
    onsets, lengths, pitches = np.array(rows).T
    notes = without_doubles(make_notes(onsets * QUARTER // 12, lengths * 60, pitches))
    roots = roots_of(measure_profile(notes, lay_out((metre, metre))))
    for part in ("degrees", "registers", "gaps", "lengths", "holds", "chord_sizes"):
        assert (roots[bins_of({part})] ** 2).sum() == pytest.approx(1, abs=0.3)


def test_accents_are_not_carried_into_another_metre_or_tempo():
    habit = describe(BROKEN, 0, Key(0, False), 70)

    def given_parts(metre, qpm):
        profile = style_profile(habit, metre, qpm)
        return {part for part in PARTS if (profile * read_profile(habit.profile, [part])).any()}

    assert given_parts(COMMON_TIME, habit.qpm) == set(PARTS)
    for metre, qpm in ((Metre(6, 8), habit.qpm), (COMMON_TIME, 2 * habit.qpm)):
        assert {"bass_places", "lengths"} & given_parts(metre, qpm) == {"lengths"}


def test_at_twice_the_tempo_eighths_become_quarters():
    habit, timed = describe(BROKEN, 0, Key(0, False), 70), {"gaps", "lengths"}
    faster = style_profile(habit, COMMON_TIME, 1.9 * habit.qpm, timed)
    np.testing.assert_allclose(
        faster, read_profile(measure_profile(BLOCKS.notes, BLOCKS.grid), timed)
    )


def test_note_values_are_doubled_or_halved_once_at_most():
    habit = describe(BROKEN, 0, Key(0, False), 70)
    for near, far in ((2, 8), (1 / 2, 1 / 8)):
        np.testing.assert_array_equal(
            *(style_profile(habit, COMMON_TIME, times * habit.qpm) for times in (near, far))
        )


def test_a_passage_like_another_styles_is_not_typical_and_styles_are_moved_apart():
    def songs(style, *pieces):
        return [Song("emopia", str(n), music, style) for n, music in enumerate(pieces)]

    found = find_habits(songs("happy", *[BLOCKS] * 5, BROKEN) + songs("calm", *[BROKEN] * 6))
    habits = set_apart(found)
    *usual, stray = (habit.typical for habit in habits["happy"])
    assert min(usual) > 0.9 > 0.5 > stray
    rival, before, after = (
        roots_of(habit.profile)
        for habit in (found["calm"][0], found["happy"][0], habits["happy"][0])
    )
    assert np.abs(after - rival).sum() > 1.1 * np.abs(before - rival).sum()
    kept = bins_of({"registers", "tune_moves"})
    assert (after[kept] == before[kept]).all()


def test_takes_have_the_texture_of_their_habits_profile(monkeypatch):
    """The two habits differ in nothing else."""
    blocks, broken = (describe(music, 0, Key(0, False), 70) for music in (BLOCKS, BROKEN))
    between = blocks._replace(mean_density=np.nan, mean_pace=np.nan, mean_length=np.nan)
    single = {}
    for name, profile in (("blocks", blocks.profile), ("broken", broken.profile)):
        style = Style("pop", None, [between._replace(profile=profile)], False)
        monkeypatch.setattr(Repertoire, "style", lambda *_, style=style: style)
        takes = ritornello.compose("pop", bars=8, takes=12, seed=1)
        single[name] = np.mean([shares(take.piece, "chord_sizes")[0] for take in takes])
    assert single["broken"] > single["blocks"] + 0.1


def test_a_close_variation_is_told_the_texture_of_each_phrase_of_its_theme():
    notes = np.r_[BLOCKS.notes, later(BROKEN.notes, 2 * BLOCKS.end)]
    theme = Theme("theme", replace(BLOCKS, notes=notes, metres=BLOCKS.metres * 3))

    def told(**options):
        subject = subject_of(Vary(theme=theme, **options))
        return plan_variation(subject, None, np.random.default_rng(0)).brief.profiles

    blocks, broken = (read_profile(measure_profile(p.notes, p.grid)) for p in (BLOCKS, BROKEN))
    np.testing.assert_array_equal(told(), np.repeat([blocks, 0 * blocks, broken], 8, 0))
    assert not told(closeness=0.2).any()
    assert not told(technique="running").any()
