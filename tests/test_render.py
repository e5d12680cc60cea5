"""Sound and piano rolls."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

import ritornello
from core.music.notes import edited
from core.render.audio import AUDIO_FORMATS, SAMPLE_RATE, TAIL_SECONDS, encode_audio, render_audio
from core.render.mp3 import to_mp3
from core.render.roll import draw_roll
from tests.files import abc, midi, played, theme_midi

PIECE = ritornello.read(theme_midi()).piece.excerpt(0, 2)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples)) + 1e-20)


def at_velocity(velocity):
    return PIECE.with_notes(edited(PIECE.notes, velocity=velocity))


def test_soft_and_loud_pieces_come_out_equally_loud(synth):
    soft, loud = (decibels(render_audio(at_velocity(velocity))) for velocity in (25, 120))
    assert -26 < soft < -18
    assert soft == pytest.approx(loud, abs=1)


@pytest.mark.parametrize("format", AUDIO_FORMATS)
def test_a_crash_in_quiet_music_does_not_clip(synth, format):
    quiet = played([(beat, 1, 72) for beat in range(12)], velocity=20)
    crash = played([(6, 0.25, pitch) for pitch in range(30, 70)], velocity=127)
    piece = ritornello.read(midi(quiet + crash)).piece
    samples, rate = soundfile.read(io.BytesIO(encode_audio(piece, format)))
    assert 0.3 < np.abs(samples).max() < 0.98
    assert len(samples) / rate == pytest.approx(6 + TAIL_SECONDS, abs=0.1)
    assert np.abs(samples[-100:]).max() < 1e-3


def test_a_note_sounds_at_its_time_and_pitch(synth):
    samples = render_audio(ritornello.read(midi(played([(2, 2, 69)]))).piece)[:, 0]
    assert np.argmax(np.abs(samples) > 0.01) / SAMPLE_RATE == pytest.approx(1, abs=0.02)
    hertz = np.abs(np.fft.rfft(samples[SAMPLE_RATE : 2 * SAMPLE_RATE])).argmax()
    assert hertz == pytest.approx(440, abs=3)


def test_the_pedal_holds_a_released_note(synth):
    piece = ritornello.read(abc("C/ z7/ | C4 |")).piece
    dry, held = (render_audio(replace(piece, pedals=pedals)) for pedals in ((), ((0, 1900),)))
    later = slice(2 * SAMPLE_RATE, round(2.2 * SAMPLE_RATE))
    assert decibels(held[later]) > decibels(dry[later]) + 15


def test_a_roll_shows_bars_velocity_and_the_theme_behind():
    piece = at_velocity(np.linspace(40, 95, len(PIECE.notes)))
    svg = ElementTree.fromstring(draw_roll(piece, PIECE.excerpt(0, 1)))
    theme, notes = svg.findall("{*}g")
    assert (len(theme), len(notes)) == (6, 12)
    assert [label.text for label in svg.findall("*[@class='bar']")] == ["1", "2"]
    shades = [float(note.get("opacity")) for note in notes]
    assert shades == sorted(set(shades))


LOOP = replace(ritornello.read(abc("G | [C,G,e]2 d c | [G,,D,B]3 G |")).piece, loops=True)
LOOP_FRAMES = 5 * SAMPLE_RATE


def jolt(samples, at):
    """The largest second difference at a frame, over the usual one in the music around it."""
    bends = np.abs(np.diff(np.roll(samples, 2000 - at, 0)[:4000], 2, axis=0)).max(1)
    return bends[1997:2001].max() / np.percentile(bends[:1990], 99)


@pytest.mark.parametrize("format", ["wav", "ogg"])
def test_a_loop_is_its_bars_to_the_sample_and_has_no_click(synth, format):
    samples, _ = soundfile.read(io.BytesIO(encode_audio(LOOP, format)))
    assert len(samples) == LOOP_FRAMES
    cut_off = render_audio(replace(LOOP.excerpt(1, 3), loops=False))[:LOOP_FRAMES]
    assert jolt(samples, 0) < 2 < 5 < jolt(cut_off, 0)


def test_a_loops_tail_rings_on_into_its_start(synth):
    late = replace(ritornello.read(abc("C/ z7/ | z3 c |")).piece, loops=True)
    assert (
        decibels(render_audio(late)[:64])
        > decibels(render_audio(replace(late, loops=False))[:64]) + 12
    )


def test_loop_points(synth):
    wav, ogg = (encode_audio(LOOP, format) for format in ("wav", "ogg"))
    assert int.from_bytes(wav[4:8], "little") == len(wav) - 8
    chunk = wav[wav.rindex(b"smpl") :]
    size, loops, start, end = np.frombuffer(chunk, "<u4")[[1, 9, 13, 14]]
    assert (size, loops, start, end) == (len(chunk) - 8, 1, 0, LOOP_FRAMES - 1)
    for tag in (b"LOOPSTART=0", b"LOOPLENGTH=%d" % LOOP_FRAMES):
        assert len(tag).to_bytes(4, "little") + tag in ogg


@pytest.mark.parametrize("loops", [False, True])
def test_layers_share_one_gain(synth, loops):
    layers = [replace(at_velocity(velocity), loops=loops) for velocity in (45, 100)]
    soft, loud = (render_audio(layer, layers) for layer in layers)
    assert decibels(soft) < decibels(loud) - 8
    assert decibels(loud) == pytest.approx(decibels(render_audio(layers[1])), abs=0.01)


def test_every_export_says_that_the_weights_are_non_commercial(synth, untrained):
    (take,) = ritornello.compose("sad", bars=1, takes=1, model=untrained)
    exports = take.midi(), take.score(), take.roll().encode(), *map(take.audio, AUDIO_FORMATS)
    assert [b"non-commercial" in data for data in exports] == [True] * 6


@pytest.mark.parametrize("length", [44_100, 50_001, 1152 * 300])
def test_an_mp3_keeps_its_start_its_length_and_its_notice(length):
    sweep = 0.5 * np.sin(np.arange(length) ** 2 / 4e6)[:, None].repeat(2, 1)
    with soundfile.SoundFile(io.BytesIO(to_mp3(sweep, "mine"))) as file:
        assert file.comment == "mine"
        heard = file.read()
    assert heard.shape == sweep.shape
    assert np.corrcoef(heard[:, 0], sweep[:, 0])[0, 1] > 0.999
