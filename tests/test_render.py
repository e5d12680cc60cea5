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
