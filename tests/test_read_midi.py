"""MIDI files as people save them."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from ritornello import InputError
from tests import files
from tests.files import MELODY, THEME, meta, metre, midi, notes_of, played, tempo, theme_midi

HEAD = [tempo(96), metre(4, 4)]
LEFT_HAND = THEME[len(MELODY) :]
DRUMS = [(beat, 0.25, 36 + beat % 2 * 2) for beat in range(32)]
SYSEX = b"\xf0\x05\x7e\x7f\x09\x01\xf7"


def running_status(*between):
    """One status byte for the whole track, with releases as strikes of no velocity."""
    events = [(at, bytes([data[1], data[2]])) for at, data in played(THEME)]
    return midi([*HEAD, (0, b"\xc0\0"), (0, b"\x90\x3c\0"), *events, *between])


SAME_MUSIC = {
    **{f"{ppq} ppq": theme_midi(ppq=ppq) for ppq in (24, 96, 1024, 15360)},
    "hands on tracks": midi(HEAD, played(MELODY), played(LEFT_HAND)),
    "hands on channels": midi(HEAD + played(MELODY) + played(LEFT_HAND, channel=3)),
    "running status": running_status(),
    "running status after text": running_status(meta(9, 6, b"verse")),
    "running status after sysex": running_status((9, SYSEX), (17, SYSEX)),
    "no metre": midi([tempo(96), *played(THEME)]),
    "an impossible metre": theme_midi(meta(0, 0x58, bytes([0, 2, 24, 8]))),
    "sysex and lyrics": theme_midi((0, SYSEX), meta(1, 5, b"la")),
    "an unknown chunk": theme_midi()[:14] + b"XFIH\0\0\0\2ab" + theme_midi()[14:],
    "trailing bytes": theme_midi() + b"\0\x1a" * 40,
    "notes of no length": theme_midi((0.5, b"\x90\x50\x40"), (0.5, b"\x80\x50\0")),
}
LEFT_OUT = {
    "32 drum notes": midi(HEAD, played(THEME), played(DRUMS, channel=9)),
    "2 notes (keyswitches": theme_midi(*played([(0, 0.1, 12), (16, 0.1, 24)])),
    "2 notes (keysw": theme_midi(*played([(0, 16, 24), (16, 16, 25)])),
    "16 notes (keysw": theme_midi(*played([(2 * k, 0.5, 24 + k % 2 * 5) for k in range(16)])),
    "32 doubled notes": midi(HEAD, played(THEME), played(MELODY, channel=1)),
}
REFUSED = {
    "empty": b"",
    "not a MIDI file": b"Dear diary,\n",
    "cut short": theme_midi()[:-20],
    "no notes": midi(HEAD),
    "only drums": midi(played(DRUMS, channel=9)),
    "audio": b"ID3\3\0" + bytes(100),
    "5 MB": theme_midi() + bytes(5_000_000),
    "1,000 bars": theme_midi(notes=[(4 * bar, 4, 60) for bar in range(1001)]),
    "50,000": theme_midi(notes=[(k // 50, 1, 30 + k % 50) for k in range(50_001)]),
}


@pytest.mark.parametrize("form", SAME_MUSIC)
def test_every_form_gives_the_same_music(form):
    piece = ritornello.read(SAME_MUSIC[form]).piece
    assert notes_of(piece) == sorted(THEME)
    assert piece.describe() == "8 bars, 4/4, C major, 96 qpm, 48 notes"


@pytest.mark.parametrize("remark", LEFT_OUT)
def test_the_user_is_told_what_was_left_out(remark):
    theme = ritornello.read(LEFT_OUT[remark])
    assert notes_of(theme.piece) == sorted(THEME)
    assert len(theme.remarks) == 1
    assert theme.remarks[0].startswith(f"Left out {remark}")


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(cause, tmp_path):
    path = tmp_path / "upload.mid"
    path.write_bytes(REFUSED[cause])
    with pytest.raises(InputError, match=rf"^.*upload\.mid: .*{cause}.*$"):
        ritornello.read(path)


@pytest.mark.parametrize(
    "bass", [[(0, 4, 24), (28, 4, 24)], [(0, 0.25, 33), (4, 0.25, 29)], [(0, 4, 26), (4, 4, 33)]]
)
def test_a_low_bass_is_not_taken_for_keyswitches(bass):
    assert ritornello.inspect(theme_midi(notes=MELODY + bass))["notes"] == 34


@pytest.mark.parametrize(
    ("name", "notes"),
    [("Drums_01", 48), ("808Kick", 48), ("Click", 48), ("Perc Organ", 80), ("Steel Drums", 80)],
)
def test_a_tracks_name_tells_drums_on_another_channel(name, notes):
    track = [meta(0, 3, name.encode()), *played(DRUMS, channel=1)]
    assert ritornello.inspect(midi(HEAD, played(THEME), track))["notes"] == notes


@pytest.mark.parametrize("lost", [0, 11, 31])
def test_a_lost_release_changes_nothing(lost):
    events = played(THEME)
    del events[lost]
    theme = ritornello.read(midi([*HEAD, *events, meta(64, 6, b"end")]))
    assert notes_of(theme.piece) == sorted(THEME)
    assert (theme.piece.bars, theme.remarks) == (8, ("Cut short 1 stuck note.",))


@pytest.mark.parametrize(("last", "bars"), [((31.92, 0.5), 9), ((31.5, 1.05), 8), ((31, 2), 9)])
def test_a_last_bar_counts_if_it_is_struck_or_held_well_into(last, bars):
    assert ritornello.inspect(theme_midi(notes=[*THEME, (*last, 60)]))["bars"] == bars


def test_a_short_pickup_bar_may_come_back():
    changes = metre(4, 4, at=1), metre(1, 4, at=9), metre(4, 4, at=10)
    theme = theme_midi(*changes, notes=files.in_bars(1, 4, 4, 1, 4, 4), time=(1, 4))
    assert ritornello.inspect(theme)["pickup_quarters"] == 1


@pytest.mark.parametrize(("lag", "jitter"), [(0.06, 0), (0, 0.06)])
def test_late_or_sloppy_sixteenths_to_a_click_keep_their_tempo(lag, jitter):
    slips = lag + np.random.default_rng(0).normal(0, jitter, 128)
    run = [(abs(k / 4 + slips[k]), 0.2, files.TUNE[k % 32]) for k in range(125)]
    theme = ritornello.read(theme_midi(notes=run + files.shifted(LEFT_HAND, lag)))
    assert (theme.piece.qpm, theme.piece.bars) == (96, 8)


@pytest.mark.parametrize("qpm", [60, 72, 90])
def test_steady_playing_at_another_tempo_is_not_taken_for_triplets(qpm):
    notes = [(2.3 + at * 120 / qpm, size * 115 / qpm, pitch) for at, size, pitch in THEME]
    piece = ritornello.read(midi([tempo(120), *played(notes)])).piece
    assert (round(piece.qpm), piece.bars) == (qpm, 8)


def test_a_missing_tempo_is_reported_as_missing():
    summary = ritornello.inspect(midi(played(THEME)))
    assert summary["tempo"] is None
    assert "no tempo" in summary["remarks"][0]


def test_empty_bars_keep_their_place_but_are_not_counted():
    piece = ritornello.read(theme_midi(notes=files.shifted(THEME, 8))).piece
    assert (piece.bars, piece.pickup_quarters, notes_of(piece)[0][0]) == (8, 0, 8)


def test_a_tempo_map_sets_the_seconds():
    assert ritornello.read(theme_midi(tempo(48, at=16))).piece.seconds == pytest.approx(10 + 20)


@pytest.mark.parametrize("seed", range(4))
def test_loose_playing_to_a_click_stays_on_the_files_grid(seed):
    rng = np.random.default_rng(seed)
    notes = [(max(at + rng.normal(0, 0.025), 0), 0.9 * size, key) for at, size, key in THEME]
    theme = ritornello.read(theme_midi(notes=notes))
    assert theme.piece.describe() == "8 bars, 4/4, C major, 96 qpm, 48 notes"


@pytest.mark.parametrize("qpm", [66, 83, 104])
def test_playing_without_a_click_has_its_beat_found(qpm):
    rng = np.random.default_rng(qpm)
    beats = 1.3 + np.cumsum(120 / qpm * (1 + 0.06 * np.sin(np.arange(34) / 2.5)))
    notes = [
        (beats[at] + rng.normal(0, 0.02), 0.95 * (beats[at + size] - beats[at]), pitch)
        for at, size, pitch in THEME
    ]
    theme = ritornello.read(midi([tempo(120), metre(4, 4), *played(notes)]))
    assert theme.piece.qpm == pytest.approx(qpm, rel=0.03)
    assert (theme.piece.bars, theme.piece.pickup_quarters) == (8, 0)
    assert "beat was found" in theme.remarks[0]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(4, len(theme_midi()) - 1), st.integers(0, 255)), max_size=4))
def test_a_damaged_file_is_read_sanely_or_refused(damage):
    data = bytearray(theme_midi())
    for place, byte in damage:
        data[place] = byte
    with suppress(InputError):
        piece = ritornello.read(bytes(data)).piece
        assert piece.notes["onset"].min() >= 0
        assert piece.notes["length"].min() > 0
        assert (piece.notes["onset"] + piece.notes["length"]).max() <= piece.end
