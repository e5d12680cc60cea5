"""Turn pieces and recordings into stimuli: one piano, one loudness, one format and no tags."""

import io
from math import gcd
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.music.piece import Piece
from core.render.audio import SAMPLE_RATE, Samples, render_audio

FADE_SECONDS = 1.5
RING_SECONDS = 0.5
"""How long a piece is left to ring after its last note."""
LEAD_IN_SECONDS = 60
"""The most silence that is looked through at the start of a recording."""
PEAK_DB = -1.0
TONE_HERTZ = 200
_MP3_160_KBPS = {"bitrate_mode": "CONSTANT", "compression_level": 0.55}


def played(piece: Piece, seconds: float) -> Samples:
    """At least its first `seconds`, from its first note."""
    onset = piece.notes["onset"][:1]
    first, start = int(piece.grid.bar_at(onset)[0]), float(piece.seconds_at(onset[0]))
    last = np.searchsorted(piece.seconds_at(piece.grid.barlines), start + seconds)
    part = piece.excerpt(first, min(int(last), len(piece.metres)))
    start = float(part.seconds_at(part.notes["onset"][0]))
    frames = np.rint(np.array([start, part.seconds + RING_SECONDS]) * SAMPLE_RATE).astype(int)
    return render_audio(part)[frames[0] : frames[1]]


def recorded(path: Path, name: str, seconds: float) -> Samples:
    """At least its first `seconds`, without the silence around them."""
    import soundfile
    from scipy.signal import resample_poly

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            rate = file.samplerate
            if file.channels > 2 or not 8_000 <= rate <= 192_000:
                raise InputError(f"{name}: save it in mono or stereo, at 8 to 192 kHz")
            samples = file.read(round((LEAD_IN_SECONDS + seconds) * rate), "float32", True)
    except (OSError, soundfile.SoundFileError) as error:
        raise InputError(f"{name}: it cannot be read as WAV, FLAC, AIFF, OGG or MP3") from error
    level = np.abs(samples).max(1)
    if not np.isfinite(level).all() or not level.any():
        raise InputError(f"{name}: it is silent or damaged")
    start, stop = np.flatnonzero(level > level.max() / 1000)[[0, -1]]
    samples = samples[start : min(stop + 1, start + round((seconds + 1) * rate))]
    common = gcd(SAMPLE_RATE, rate)
    samples = resample_poly(samples, SAMPLE_RATE // common, rate // common)
    return np.broadcast_to(samples, (len(samples), 2)).astype(np.float32)


def fitted(samples: Samples, seconds: float, loudness: float, name: str) -> Samples:
    """Exactly `seconds` long, faded out, and at `loudness` in LUFS."""
    from pyloudnorm import Meter

    frames = round(seconds * SAMPLE_RATE)
    samples = samples[:frames].copy()
    fade = min(round(FADE_SECONDS * SAMPLE_RATE), len(samples) // 5)
    samples[len(samples) - fade :] *= np.linspace(1, 0, fade, dtype=np.float32)[:, None]
    samples = np.pad(samples, ((0, frames - len(samples)), (0, 0)))
    measured = Meter(SAMPLE_RATE).integrated_loudness(samples)
    if not np.isfinite(measured):
        raise InputError(f"{name}: it is too quiet to measure")
    samples *= np.float32(10 ** ((loudness - measured) / 20))
    if (over := 20 * np.log10(np.abs(samples).max()) - PEAK_DB) > 0:
        lower = np.floor(loudness - over)
        raise InputError(f"{name}: it would clip; put `loudness: {lower:.0f}` in the design")
    return samples


def tones(order: str, loudness: float) -> Samples:
    """A trial of Woods et al.'s (2017) headphone screen: three tones, in the order of the letters.

    `n` is normal, `q` is 6 dB quieter, and `a` is in antiphase, which loudspeakers partly cancel.
    """
    time = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    ramps = np.sin(np.pi / 2 * np.minimum(np.minimum(time, 1 - time) / 0.1, 1)) ** 2
    tone = 10 ** (loudness / 20) * ramps * np.sin(2 * np.pi * TONE_HERTZ * time)
    tone = np.pad(tone, SAMPLE_RATE // 4)[:, None]
    gains = {"n": (1, 1), "q": (0.5, 0.5), "a": (1, -1)}
    return np.concatenate([tone * gains[letter] for letter in order]).astype(np.float32)


def to_mp3(samples: Samples) -> bytes:
    """At a constant bit rate, so that sounds of one length are of one size too."""
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, samples, SAMPLE_RATE, format="MP3", **_MP3_160_KBPS)
    return buffer.getvalue()
