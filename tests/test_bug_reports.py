"""Faults that people reported in other readers and players. Each test links its report."""

import io

import pytest
import soundfile

import ritornello
from core.music.write import to_midi
from core.render.audio import TAIL_SECONDS, encode_audio
from ritornello import InputError
from tests import files
from tests.files import THEME, meta, metre, midi, notes_of, played, tempo, theme_midi


def assert_is_the_theme(data):
    piece = ritornello.read(data).piece
    assert notes_of(piece) == sorted(THEME)
    assert piece.describe() == "8 bars, 4/4, C major, 96 qpm, 48 notes"


def test_tempo_and_metre_are_obeyed_on_any_track():
    """https://github.com/craffel/pretty-midi/issues/209"""
    piece = ritornello.read(midi(played(files.in_bars(3, 3)), [tempo(86), metre(3, 4)])).piece
    assert (piece.bars, str(piece.metres[0])) == (2, "3/4")
    assert piece.seconds == pytest.approx(6 * 60 / 86, abs=1e-3)


def test_length_is_limited_in_bars_and_not_in_ticks():
    """https://github.com/craffel/pretty-midi/issues/112"""
    assert ritornello.inspect(theme_midi(notes=files.in_bars(*[4] * 400), ppq=32767))["bars"] == 400


@pytest.mark.parametrize("ppq", [1, 480, 19200])
def test_an_enormous_delta_is_refused_with_its_cause(ppq):
    """https://github.com/craffel/pretty-midi/issues/263"""
    with pytest.raises(InputError, match="too long"):
        ritornello.read(theme_midi(notes=[*THEME, (0x0FFFFF00 // ppq, 1, 60)], ppq=ppq))


def test_smpte_time_is_converted_and_an_impossible_rate_refused():
    """https://github.com/craffel/pretty-midi/issues/173"""
    events = [tempo(96), *played(THEME)]
    assert_is_the_theme(midi(events, ppq=625, division=0xE728))  # 25 frames of 40 ticks
    with pytest.raises(InputError, match="frame rate"):
        ritornello.read(midi(events, division=-10096 & 0xFFFF))


def test_an_impossible_key_signature_is_ignored():
    """https://github.com/craffel/pretty-midi/issues/165"""
    assert_is_the_theme(theme_midi(meta(0, 0x59, bytes([256 - 18, 255]))))


def test_a_controller_value_of_255_is_tolerated():
    """https://github.com/mido/mido/issues/391"""
    assert_is_the_theme(theme_midi((0, b"\xb0\x07\xff")))


def test_riff_midi_is_unwrapped_and_riff_wave_is_called_audio():
    """https://github.com/mido/mido/issues/43"""
    inner = theme_midi()
    sizes = [size.to_bytes(4, "little") for size in (len(inner) + 12, len(inner))]
    assert_is_the_theme(b"RIFF" + sizes[0] + b"RMIDdata" + sizes[1] + inner)
    with pytest.raises(InputError, match="audio"):
        ritornello.read(b"RIFF" + sizes[0] + b"WAVEfmt " + bytes(100))


@pytest.mark.parametrize("text", ["ピアノ".encode("shift-jis"), "© Hélène".encode("latin-1")])
@pytest.mark.parametrize("kind", [1, 2, 3, 4, 5, 6])
def test_text_never_stops_a_load(kind, text):
    """https://github.com/Natooz/MidiTok/issues/159"""
    assert_is_the_theme(theme_midi(meta(0, kind, text)))


def test_a_name_is_only_a_label(tmp_path):
    """https://github.com/Yikai-Liao/symusic/issues/71"""
    path = tmp_path / "主題 è (2).txt"
    path.write_bytes(theme_midi())
    assert_is_the_theme(path)


def test_a_repeated_metre_is_no_change():
    """https://github.com/magenta/magenta/issues/208"""
    summary = ritornello.inspect(theme_midi(metre(4, 4), metre(4, 4, at=8)))
    assert (summary["bars"], summary["metres"]) == (8, [{"bar": 1, "metre": "4/4"}])


def test_metres_keep_their_places_in_and_out(untrained):
    """https://github.com/Natooz/MidiTok/issues/34"""
    changes = metre(6, 4, at=5), metre(7, 8, at=11)
    theme = theme_midi(*changes, notes=files.in_bars(2.5, 2.5, 6, 3.5), time=(5, 8))
    (take,) = ritornello.vary(theme, takes=1, seed=0, model=untrained)
    for data in (theme, take.midi()):
        found = [tuple(change.values()) for change in ritornello.inspect(data)["metres"]]
        assert found == [(1, "5/8"), (3, "6/4"), (4, "7/8")]


@pytest.mark.parametrize(
    "theme",
    [
        theme_midi(notes=[(3, 1, 67), *files.shifted(THEME, 4)]),
        theme_midi(metre(4, 4, at=1), notes=[(0, 1, 67), *files.shifted(THEME, 1)], time=(1, 4)),
        files.abc("G |" + " c d e c |" * 8),
        files.musicxml(files.xml_note("G", 1), *[files.xml_note("C")] * 8),
    ],
    ids=["padded", "short bar", "abc", "musicxml"],
)
def test_a_pickup_is_kept_in_and_out(theme, untrained):
    """https://github.com/CPJKU/partitura/issues/40"""
    (take,) = ritornello.vary(theme, takes=1, seed=0, model=untrained)
    before, after = (ritornello.read(data).piece for data in (theme, take.midi()))
    assert (before.bars, before.pickup_quarters) == (after.bars, after.pickup_quarters) == (8, 1)
    assert before.metres == after.metres


def test_a_musicxml_repeat_goes_back_only_to_its_own_start():
    """https://github.com/cuthbertLab/music21/issues/1713"""
    back = '<barline location="right"><repeat direction="backward"/></barline>'
    c, d, e = map(files.xml_note, "CDE")
    theme = ritornello.read(files.musicxml(c + back, d + back, e))
    assert theme.piece.notes["pitch"].tolist() == [60, 60, 62, 62, 64]
    assert theme.piece.bars == 5
    assert "Repeats are played out." in theme.remarks


def test_an_abc_accidental_carries_to_the_barline():
    """https://github.com/cuthbertLab/music21/issues/1588"""
    piece = ritornello.read(files.abc("^F G F F | F4 |")).piece
    assert piece.notes["pitch"].tolist() == [66, 67, 66, 66, 65]


def test_a_lingering_note_does_not_lengthen_the_audio(synth):
    """https://github.com/FluidSynth/fluidsynth/issues/1257"""
    never_released = (0, b"\xb0\x40\x7f"), (28, b"\x90\x24\x60")
    piece = ritornello.read(to_midi(ritornello.read(theme_midi(*never_released)).piece)).piece
    sound = soundfile.info(io.BytesIO(encode_audio(piece, "wav")))
    assert sound.duration == pytest.approx(20 + TAIL_SECONDS, abs=0.02)
