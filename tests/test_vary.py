"""Variations. What the rules promise is tested on an untrained model, and music on the real one."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from core.generate.request import KEEPABLE, TECHNIQUE_NAMES
from core.generate.studio import write_studio
from core.measure.texture import clashes
from core.measure.variation import shared_notes
from core.music.harmony import chord_tones, find_chords
from core.music.melody import bass_line, is_single_line, top_line
from core.music.notes import places, tops
from ritornello import InputError
from tests import files
from tests.checks import assert_rereads
from tests.files import MELODY, THEME, in_bars, metre, tempo, theme_midi

EXAMPLES = Path(__file__).parents[1] / "assets/themes"
SONG = ritornello.read(EXAMPLES / "evening-song.abc")
REEL = ritornello.read(
    b"X:1\nM:4/4\nL:1/8\nQ:1/4=180\nK:G\nGBdB gdBd | ceg2 gece | dfaf afdf | gdBA G4 |]\n"
)
TRIPLETS = [(k / 3, 1 / 3, pitch) for k, pitch in enumerate(files.TUNE[:24])] + [(0, 8, 48)]
THEMES = {
    "one bar": theme_midi(notes=in_bars(4)),
    "one note": theme_midi(notes=[(0, 4, 60)]),
    "200 bars": theme_midi(notes=in_bars(*[2] * 200), time=(2, 4)),
    "7/8": theme_midi(notes=in_bars(*[3.5] * 4), time=(7, 8)),
    "a pickup": theme_midi(notes=[(2.5, 1.5, 67), *files.shifted(THEME, 4)]),
    "empty bars first": theme_midi(notes=files.shifted(THEME, 8)),
    "a long silence": theme_midi(notes=THEME + files.shifted(THEME, 200)),
    "triplets": theme_midi(notes=TRIPLETS),
    "metre changes": theme_midi(metre(3, 4, 8), metre(6, 8, 14), notes=in_bars(4, 4, 3, 3, 3, 3)),
    "a tempo map": theme_midi(tempo(80, at=24), tempo(60, at=29)),
    "loose playing": theme_midi(
        notes=[(abs(at - 0.07 * (at % 4 == 0)), *rest) for at, *rest in THEME]
    ),
    "a short pickup bar": theme_midi(
        metre(4, 4, at=0.5), notes=[(0, 0.5, 67), *files.shifted(THEME, 0.5)], time=(1, 8)
    ),
    "a bare melody": theme_midi(notes=MELODY),
    "a held last chord": theme_midi(notes=[*THEME, (32, 8, 48), (32, 8, 72)]),
}


def varied(theme=SONG, **options):
    return [take.piece for take in ritornello.vary(theme, **{"takes": 2, "seed": 0} | options)]


def holds(piece, notes):
    return np.isin(places(notes), places(piece.notes)).all()


def strikes(piece):
    return np.unique(piece.notes["onset"])


@pytest.mark.parametrize("name", THEMES)
def test_a_variation_lines_up_with_its_theme(name):
    (take,) = ritornello.vary(THEMES[name], takes=1, seed=0)
    assert_rereads(take)
    theme, variation = (ritornello.read(data).piece for data in (THEMES[name], take.midi()))
    for fact in ("metres", "tempos", "bars", "pickup_quarters"):
        assert getattr(variation, fact) == getattr(theme, fact)
    assert is_single_line(variation.notes) or not is_single_line(theme.notes)


@settings(max_examples=150)
@given(
    notes=st.lists(
        st.tuples(st.integers(0, 180), st.integers(1, 60), st.integers(21, 108)),
        min_size=1,
        max_size=14,
    ),
    time=st.sampled_from([(4, 4), (3, 4), (6, 8), (5, 8), (2, 2), (7, 16)]),
    technique=st.sampled_from([None, *TECHNIQUE_NAMES, "3/4", "7/8"]),
    keep=st.sets(st.sampled_from(KEEPABLE)),
    style=st.sampled_from([None, "happy", "sad", "bach"]),
    closeness=st.floats(0, 1),
)
def test_any_theme_can_be_varied_in_any_way(untrained, notes, time, keep, **options):
    notes = [(at / 12, length / 12, pitch) for at, length, pitch in notes]
    keep = keep & {"harmony"} if options["technique"] == "bass" else keep
    theme = theme_midi(notes=notes, time=time)
    (take,) = ritornello.vary(theme, keep=keep, takes=1, seed=0, model=untrained, **options)
    assert_rereads(take)
    assert (
        take.piece.notes["onset"][0] == take.request.passage.notes["onset"][0]
        or options["technique"]
    )
    assert take.piece.notes["onset"][-1] >= take.piece.grid.barlines[:-1][-4:][0]
    assert (take.piece.notes["onset"] + take.piece.notes["length"]).max() <= take.piece.end


def test_the_same_seed_gives_the_same_notes():
    first, again = ([piece.notes.tolist() for piece in varied()] for _ in range(2))
    assert first == again


def test_closeness_raises_the_share_of_notes_in_common():
    low, middle, high = (
        np.mean([shared_notes(SONG.piece, piece) for piece in varied(closeness=value, takes=8)])
        for value in (0.1, 0.5, 0.9)
    )
    assert low + 0.1 < middle < high - 0.1


def test_a_plain_theme_is_really_varied_by_default():
    assert all(0.4 < shared_notes(SONG.piece, piece) <= 0.8 for piece in varied(takes=4))


def test_a_plain_theme_seldom_has_to_be_varied_twice(monkeypatch):
    monkeypatch.setattr("core.generate.answer.too_close", lambda take: False)
    shares = [shared_notes(SONG.piece, piece) for piece in varied(takes=16, closeness=0.6)]
    assert np.mean(shares) < 0.69


def test_takes_differ_in_fullness_and_less_so_for_a_light_touch():
    free, light = (
        np.std([np.log(len(piece.notes)) for piece in varied(closeness=value, takes=16)])
        for value in (0.5, 0.9)
    )
    assert light < 0.07 < free


@pytest.mark.parametrize(
    ("settings", "most"), [({}, 0.8), ({"closeness": 0.95}, 0.9), ({"keep": "bass"}, 0.8)], ids=str
)
def test_a_model_that_keeps_copying_is_asked_until_it_does_not(monkeypatch, settings, most):
    def stubborn(repertoire, request, rngs, strays, *rest):
        if strays[0] < 6:
            return [request.passage]
        return write_studio(repertoire, request, rngs, strays, *rest)

    monkeypatch.setattr("core.generate.answer.write_studio", stubborn)
    (piece,) = varied(takes=1, **settings)
    assert shared_notes(SONG.piece, piece) < most


def test_no_take_is_a_copy_even_at_full_closeness():
    pieces = [SONG.piece, *varied(closeness=1, takes=8)]
    assert len({places(piece.notes).tobytes() for piece in pieces}) == 9


@pytest.mark.parametrize("theme", [theme_midi(), THEMES["loose playing"]], ids=["exact", "early"])
def test_a_range_of_bars(theme):
    (take,) = ritornello.vary(theme, bars="5-6", keep="melody", takes=1, seed=0)
    assert take.piece.bars == 2
    assert take.piece.notes[tops(take.piece.notes)]["pitch"][0] == files.TUNE[16]


def test_a_new_tempo_scales_the_tempo_map():
    (piece,) = varied(THEMES["a tempo map"], tempo=48, takes=1)
    assert [qpm for _, qpm in piece.tempos] == [48, 40, 30]


def test_a_scaled_fermata_still_fits_in_a_midi_file():
    assert_rereads(ritornello.vary(theme_midi(tempo(5, at=28)), tempo=20, takes=1)[0])


def test_triplets_leave_the_pickup_alone_and_follow_the_bars_after_it():
    (piece,) = varied(THEMES["a short pickup bar"], technique="triplets", takes=1)
    assert strikes(piece)[:5].tolist() == [0, 240, 400, 560, 720]


def test_kept_lines_are_all_there(untrained):
    for piece in varied(keep="melody,bass", closeness=0, style="pop", model=untrained):
        assert holds(piece, top_line(SONG.piece.notes))
        assert holds(piece, bass_line(SONG.piece.notes))


TENOR = [(at + 0.5, 0.5, pitch - 14) for at, _, pitch in MELODY] + [(0, 1, 72), (4, 1, 60)]
"""Under the tune, but for one note that doubles it."""


def duet(first, second):
    tracks = (first, THEME), (second, TENOR)
    return files.midi(
        *([files.meta(0, 3, n.encode()), *files.played(notes)] for n, notes in tracks)
    )


@pytest.mark.parametrize(
    ("name", "melody"), [("Cello", "cello"), ("Cello", 2), ("Melody (cello)", None)]
)
def test_a_named_track_is_kept_whole_and_brought_out(untrained, name, melody):
    tenor = ritornello.read(theme_midi(notes=TENOR)).piece.notes
    for piece in varied(duet("Piano", name), keep="melody", melody=melody, model=untrained):
        assert holds(piece, tenor)
        assert not holds(piece, ritornello.read(THEMES["a bare melody"]).piece.notes)
        sung = np.isin(places(piece.notes), places(tenor))
        assert piece.notes["velocity"][sung].mean() > piece.notes["velocity"][~sung].mean() + 5


@pytest.mark.parametrize(("melody", "cause"), [("Flute", "no track is"), ("Pad", "several tracks")])
def test_a_track_that_cannot_be_told_lists_the_tracks(melody, cause):
    with pytest.raises(InputError, match=f"{cause}.*1 Pad, 2 Pad"):
        varied(duet("Pad", "Pad"), melody=melody)


def test_a_voice_of_a_score_can_be_the_melody(untrained):
    score = files.abc("V:1\ne f g a | g4 |\nV:2\nC D E F | E4 |")
    for piece in varied(score, keep="melody", melody=2, closeness=0, model=untrained):
        assert holds(piece, ritornello.read(files.abc("C D E F | E4 |")).piece.notes)


def test_only_a_theme_that_clashes_gives_takes_that_do():
    sweet = [(at, 1, pitch) for at in range(16) for pitch in (48, 64, 67, 72)]
    sour = [(at, 1, pitch) for at in range(16) for pitch in (48, 64, 71, 72)]
    assert max(map(clashes, varied(theme_midi(notes=sweet), closeness=0, takes=8))) == 0
    assert min(map(clashes, varied(theme_midi(notes=sour), closeness=0.9))) > 0.05


def test_kept_harmony_sounds_on_every_beat(untrained):
    chords = find_chords(SONG.piece)
    for piece in varied(keep="harmony", model=untrained):
        notes = piece.notes[np.isin(piece.notes["onset"], piece.grid.beats)]
        chord = chords["onset"].searchsorted(notes["onset"], "right") - 1
        assert chord_tones(chords)[chord, notes["pitch"] % 12].all()


def test_kept_harmony_follows_chords_that_change_on_every_beat(untrained):
    chords = [(48, 55, 64, 72), (43, 55, 62, 71), (45, 57, 64, 72), (40, 55, 64, 71)] * 4
    hymn = [(at, 1, pitch) for at, chord in enumerate(chords) for pitch in chord]
    for piece in varied(theme_midi(notes=hymn), keep="harmony", model=untrained):
        for at, chord in enumerate(chords):
            struck = piece.notes["pitch"][piece.notes["onset"] == 480 * at]
            assert set(struck % 12) <= {pitch % 12 for pitch in chord}


@pytest.mark.parametrize("keep", KEEPABLE)
def test_what_is_not_kept_is_still_varied(keep):
    waltz = ritornello.read(EXAMPLES / "little-waltz.abc")
    assert np.mean([shared_notes(waltz.piece, p) for p in varied(waltz, keep=keep, takes=8)]) < 0.83


def test_the_dial_does_not_turn_back_at_its_top():
    high, top = (
        np.mean([shared_notes(REEL.piece, p) for p in varied(REEL, closeness=value, takes=8)])
        for value in (0.8, 1)
    )
    assert top > high + 0.04


@pytest.mark.parametrize("technique", ["running", "ornamented", "simpler"])
def test_a_technique_varies_a_bare_tune_that_already_runs(technique):
    pieces = varied(REEL, technique=technique, takes=4)
    assert len({places(piece.notes).tobytes() for piece in pieces}) == 4
    assert max(shared_notes(REEL.piece, piece) for piece in pieces) < 0.9


def test_quiet_moods_do_not_hurry_a_theme_nor_lively_ones_slow_it(untrained):
    long_notes = theme_midi(tempo(70), notes=[(2 * at, 2, 60 + at % 5) for at in range(8)])
    for style in ("sad", "calm"):
        assert max(piece.qpm for piece in varied(long_notes, style=style, model=untrained)) <= 70
    for style in ("happy", "tense"):
        assert min(piece.qpm for piece in varied(REEL, style=style, model=untrained)) >= 180


def test_a_kept_scale_is_not_struck_against_a_held_semitone():
    scale = [(at / 2, 0.5, pitch) for at, pitch in enumerate([72, 74, 76, 77, 79, 77, 76, 74] * 4)]
    tune = ritornello.read(theme_midi(notes=scale)).piece.notes
    for piece in varied(theme_midi(notes=scale), style="calm", keep="melody"):
        starts, pitches = piece.notes["onset"], piece.notes["pitch"]
        for onset, pitch in tune[["onset", "pitch"]].tolist():
            held = (starts < onset) & (starts + piece.notes["length"] > onset)
            assert (np.abs(pitches[held] - pitch) > 1).all()


def test_a_mood_changes_the_mode_and_accompanies_a_bare_melody():
    minor_tune = [pitch - (pitch % 12 in (4, 9)) for pitch in files.TUNE]
    pieces = varied(THEMES["a bare melody"], style="sad", keep="melody", takes=6)
    assert np.mean([len(piece.notes) for piece in pieces]) > 2 * len(minor_tune)
    for piece in pieces:
        on_beats = piece.notes[tops(piece.notes) & (piece.notes["onset"] % 480 == 0)]
        assert on_beats["pitch"].tolist() == minor_tune
        assert str(piece.key) == "C minor"
        low = piece.notes["onset"][piece.notes["pitch"] < min(minor_tune) - 5]
        assert np.isin(piece.grid.barlines[:8], low).all()


def test_a_style_that_lies_high_doubles_a_low_melody_unless_it_would_leave_the_keyboard(untrained):
    def struck(pitches):
        theme = theme_midi(notes=[(at, 1, pitch) for at, pitch in enumerate(pitches)])
        (take,) = varied(theme, style="clayderman", keep="melody", takes=1, model=untrained)
        assert take.notes["pitch"].max() <= 108
        return [set(take.notes["pitch"][take.notes["onset"] == 480 * at]) for at in range(32)]

    low = [55, 57, 59, 60] * 8
    assert all({pitch, pitch + 12} <= chord for pitch, chord in zip(low, struck(low), strict=True))
    wide = [103, *low[1:]]
    assert list(map(max, struck(wide))) == wide


def test_a_doubled_melody_is_held_as_written_and_stands_out():
    tune = [(2 * at, 2, pitch) for at, pitch in enumerate([55, 57, 59, 60] * 4)]
    theme = theme_midi(notes=tune)
    written = ritornello.read(theme).piece.notes
    for piece in varied(theme, style="clayderman", keep="melody"):
        kept, raised = (np.isin(places(piece.notes), places(written) + up) for up in (0, 12))
        assert raised.sum() == len(tune)
        assert (piece.notes["length"][kept] >= written["length"]).all()
        velocities = piece.notes["velocity"]
        assert velocities[kept].mean() > velocities[~kept & ~raised].mean() + 5


def test_a_low_melody_that_ends_high_off_the_beat_stays_on_the_keyboard(untrained):
    theme = theme_midi(notes=[*((at, 1, 55 + at % 3 * 2) for at in range(15)), (15.5, 0.5, 103)])
    for piece in varied(theme, style="clayderman", closeness=0.2, model=untrained):
        assert piece.notes["pitch"].max() <= 108


def test_ornamented_keeps_the_melody_and_adds_to_it():
    melody = top_line(SONG.piece.notes)
    for piece in varied(technique="ornamented"):
        assert holds(piece, melody)
        assert len(top_line(piece.notes)) > 1.5 * len(melody)


@pytest.mark.parametrize(("technique", "ticks"), [("triplets", 160), ("running", 120)])
def test_even_notes_run_from_start_to_cadence(technique, ticks):
    for piece in varied(technique=technique):
        assert strikes(piece).tolist() == list(range(0, strikes(SONG.piece)[-1] + 1, ticks))
        moves = np.abs(np.diff(piece.notes[tops(piece.notes)]["pitch"]))
        assert ((moves > 0) & (moves <= 4)).mean() > 0.85


def test_simpler_has_fewer_notes_and_only_on_beats():
    for piece in varied(technique="simpler"):
        assert np.isin(strikes(piece), piece.grid.beats).all()
        assert len(piece.notes) < 0.75 * len(SONG.piece.notes)


def test_bass_puts_the_melody_under_everything_else():
    melody = top_line(SONG.piece.notes)
    for piece in varied(technique="bass"):
        lowest = [piece.notes["pitch"][piece.notes["onset"] == at].min() for at in melody["onset"]]
        assert set(melody["pitch"] - lowest) == {24}


@pytest.mark.parametrize(
    ("theme", "technique", "key"),
    [(SONG, "major", "D major"), (EXAMPLES / "ode-to-joy.abc", "minor", "D minor")],
)
def test_a_new_mode_is_heard_in_the_notes(theme, technique, key):
    for piece in varied(theme, technique=technique):
        counts = np.bincount((piece.notes["pitch"] - piece.key.tonic) % 12, minlength=12)
        wanted, other = counts[[3, 4] if technique == "minor" else [4, 3]]
        assert str(piece.key) == key
        assert wanted > 4 * other


@pytest.mark.parametrize("time", ["3/4", "6/8"])
def test_a_new_metre_has_the_themes_bars_and_its_own_beats(time):
    for piece in varied(technique=time):
        assert list(map(str, piece.metres)) == [time] * 8
        assert np.isin(piece.grid.beats[:-1], strikes(piece)).mean() > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"closeness": 1.5}, "closeness"),
        ({"bars": "7-9"}, "it has 8 bars"),
        ({"bars": "five"}, "like 5-8"),
        ({"keep": "tune"}, "melody, bass, harmony"),
        ({"technique": "triplet"}, "did you mean triplets"),
        ({"technique": "bass", "keep": "bass"}, "neither can be kept"),
    ],
)
def test_a_bad_request_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        varied(**options)
