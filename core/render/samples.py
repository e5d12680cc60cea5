"""Single notes of a SoundFont, from which a browser can play any piece at once."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.music.notes import HIGHEST, LOWEST
from core.render.audio import PIANO, synthesised

RATE = 32_000
"""That of the shipped piano's own recordings."""
KEY_STEP = 3
LONGEST_SECONDS, SHORTEST_SECONDS = 8, 2
"""Of the lowest and the highest key, which dies away sooner."""
_ALL_SOUND_OFF = 120


class Sample(NamedTuple):
    pitch: int
    velocity: int
    start: float
    seconds: float


class Bank(NamedTuple):
    samples: list[Sample]
    flac: bytes


@cache
def shipped_bank() -> Bank:
    return sample_bank(PIANO)


def sample_bank(font: Path) -> Bank:
    """Dry notes end to end, up to full scale. The shipped piano has only one timbre."""
    import soundfile

    samples, events, start = [], [], 0
    for velocity in (96,) if font == PIANO else (40, 72, 104):
        for pitch in range(LOWEST, HIGHEST + 1, KEY_STEP):
            seconds = np.interp(pitch, [LOWEST, HIGHEST], [LONGEST_SECONDS, SHORTEST_SECONDS])
            frames = round(seconds * 10) * RATE // 10
            samples.append(Sample(pitch, velocity, start / RATE, frames / RATE))
            events += [[start, pitch, velocity], [start + frames - RATE // 20, -_ALL_SOUND_OFF, 0]]
            start += frames
    sound = synthesised(events, start, font, RATE, reverb=False)
    fade = np.linspace(1, 0, RATE // 2, dtype=np.float32)[:, None]
    for sample in samples:
        end = round((sample.start + sample.seconds) * RATE) - RATE // 20
        sound[end - len(fade) : end] *= fade
    sound *= 0.99 / max(float(sound.max()), -float(sound.min()), 1e-6)
    buffer = io.BytesIO()
    soundfile.write(buffer, sound, RATE, "PCM_16", format="FLAC", compression_level=0.2)
    return Bank(samples, buffer.getvalue())
