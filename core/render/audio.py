"""Play a piece on the shipped piano, or another SoundFont, with FluidSynth, in this process."""

import ctypes
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError
from core.limits import MAX_LAYERS
from core.music.notes import without_overlaps
from core.music.piece import EARLY, Piece
from core.music.read.midi import SUSTAIN
from core.notice import NOTICE
from core.render.loops import ogg_placeholders, with_ogg_loop, with_wav_loop
from core.render.mp3 import to_mp3

Samples = NDArray[np.float32]
"""[frames, 2], with full scale at 1."""

PIANO = Path(__file__).parents[2] / "soundfonts/FluidR3-piano.sf2"
SAMPLE_RATE = 44_100
TAIL_SECONDS = 1.5
LOUDNESS_DB = -21.0
PEAK_DB = -2.0
"""Low enough that lossy encoders, which overshoot, do not clip either."""
_CODECS = {"wav": "PCM_16", "ogg": "VORBIS"}
AUDIO_FORMATS = ("mp3", *_CODECS)
_INSTALL = {"darwin": "brew install fluid-synth", "win32": "choco install fluidsynth"}
_BLOCK = SAMPLE_RATE // 100
_LOADING = Lock()
"""Neither redirecting standard output nor FluidSynth's first set-up is safe in two threads."""


class NoSynthError(InputError):
    """FluidSynth is missing. Everything but sound still works."""


@cache
def load_fluidsynth() -> tuple[Any, Any]:
    """The bindings, and the library's float output, which they do not wrap."""
    try:
        with _LOADING, redirect_stdout(io.StringIO()):  # it chats on import when CI is set
            import fluidsynth
    except (ImportError, OSError) as error:
        command = _INSTALL.get(sys.platform, "sudo apt-get install libfluidsynth3")
        raise NoSynthError(f"sound needs FluidSynth; install it with: {command}") from error
    pointer, number = ctypes.c_void_p, ctypes.c_int
    kinds = (pointer, number, pointer, number, number, pointer, number, number)
    arguments = [(f"argument{index}", kind, 1) for index, kind in enumerate(kinds)]
    return fluidsynth, fluidsynth.cfunc("fluid_synth_write_float", number, *arguments)


def render_audio(piece: Piece, layers: Sequence[Piece] = (), font: Path = PIANO) -> Samples:
    """The music and a short tail, at one loudness for every piece and never clipped.

    Layers all get the gain of the loudest among them. A loop is its bars from bar 1, exactly, with
    its tail wrapped round to its start.
    """
    samples = _played(piece, max(layer.seconds for layer in (piece, *layers)), font)
    gain = min(_own_gain(one, font) for one in layers) if layers else _gain(samples, piece.loops)
    return samples * np.float32(gain) if piece.loops else _limited(samples, gain)


@lru_cache(maxsize=MAX_LAYERS * 2)
def _own_gain(piece: Piece, font: Path) -> float:
    return _gain(_played(piece, piece.seconds, font), piece.loops)


def _played(piece: Piece, seconds: float, font: Path) -> Samples:
    if not piece.loops:
        return synthesised(_events(piece), round((seconds + TAIL_SECONDS) * 100) * _BLOCK, font)
    piece = piece.excerpt(piece.first_bar, len(piece.metres), early=EARLY)
    frames, tail = (
        round(float(piece.seconds_at(piece.end)) * SAMPLE_RATE),
        round(2 * TAIL_SECONDS * SAMPLE_RATE),
    )
    samples = synthesised(_events(piece), frames + tail, font)
    samples[-SAMPLE_RATE:] *= np.linspace(1, 0, SAMPLE_RATE, dtype=np.float32)[:, None]
    for start in range(frames, len(samples), frames):
        lap = samples[start : start + frames]
        samples[: len(lap)] += lap
    return samples[:frames]


def synthesised(
    events: list[list[int]], frames: int, font: Path, rate: int = SAMPLE_RATE, reverb: bool = True
) -> Samples:
    """Events are (frame, pitch, velocity) or (frame, minus a controller's number, value)."""
    fluidsynth, write_float = load_fluidsynth()
    samples = np.zeros((frames, 2), np.float32)
    settings = {"synth.chorus.active": 0, "synth.lock-memory": 0, "synth.threadsafe-api": 0}
    settings |= {"synth.reverb.active": int(reverb), "synth.dynamic-sample-loading": 1}
    with _LOADING:
        synth = fluidsynth.Synth(0.5, rate, 16, **settings)
    try:
        _choose_instrument(synth, font)
        done = 0
        for frame, pitch, value in [*events, [len(samples), -SUSTAIN, 0]]:
            if (frame := min(frame, len(samples))) > done:
                address = samples[done:].ctypes.data
                write_float(synth.synth, frame - done, address, 0, 2, address, 1, 2)
                done = frame
            if pitch < 0:
                synth.cc(0, -pitch, value)
            else:
                synth.noteon(0, pitch, value)  # velocity 0 is a release
    finally:
        synth.delete()
    return samples


def _choose_instrument(synth: Any, font: Path) -> None:
    """The font's first, which in General MIDI is the piano."""
    if (loaded := synth.sfload(str(font))) >= 0:
        for bank, preset in product(range(128), repeat=2):
            if synth.sfpreset_name(loaded, bank, preset) is not None:
                synth.program_select(0, loaded, bank, preset)
                return
    raise InputError("this is not a SoundFont (SF2 or SF3) with an instrument in it")


def _events(piece: Piece) -> list[list[int]]:
    """Releases come before strikes."""
    notes = without_overlaps(piece.notes)
    downs, ups = np.array(piece.pedals, np.int64).reshape(-1, 2).T
    groups: list[tuple[ArrayLike, ArrayLike, ArrayLike]] = [
        (notes["onset"] + notes["length"], notes["pitch"], 0),
        (ups, -SUSTAIN, 0),
        (notes["onset"], notes["pitch"], notes["velocity"]),
        (downs, -SUSTAIN, 127),
    ]
    rows = np.concatenate([np.column_stack(np.broadcast_arrays(*group)) for group in groups])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    rows[:, 0] = np.rint(piece.seconds_at(rows[:, 0]) * SAMPLE_RATE)
    return list(rows.tolist())


def _gain(samples: Samples, steady: bool) -> float:
    """What brings it to the usual loudness. A `steady` gain also has to keep its peak down."""
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, 2)
    power = np.einsum("bfc,bfc->b", blocks, blocks) / (2 * _BLOCK)
    moments = np.convolve(power, np.ones(40) / 40, "valid")
    loudness = np.sqrt(moments[moments >= moments.mean() / 10].mean())  # rests do not count
    gain = 10 ** (LOUDNESS_DB / 20) / max(loudness, 1e-6)
    return min(gain, 10 ** (PEAK_DB / 20) / max(np.abs(samples).max(), 1e-9)) if steady else gain


def _limited(samples: Samples, gain: float) -> Samples:
    """Apply the gain, ease it down around any peak that would clip, and fade the tail."""
    blocks = samples.reshape(-1, _BLOCK, 2)
    peaks = np.maximum(blocks.max((1, 2)), -blocks.min((1, 2))).clip(1e-9)
    room = np.minimum(10 ** (PEAK_DB / 20) / peaks, gain)
    room = sliding_window_view(np.pad(room, 6, "edge"), 12).min(1)  # at each edge between blocks
    gains = np.convolve(np.pad(room, 4, "edge"), np.ones(9) / 9, "valid")
    gains[-50:] *= np.linspace(1, 0, 50)
    ramp = np.linspace(0, 1, _BLOCK, endpoint=False, dtype=np.float32).repeat(2)
    gains = gains.astype(np.float32)[:, None]
    samples.reshape(len(blocks), -1)[:] *= gains[:-1] + np.diff(gains, axis=0) * ramp
    return samples


def encode_audio(
    piece: Piece, format: str, layers: Sequence[Piece] = (), font: Path = PIANO
) -> bytes:
    import soundfile

    samples, buffer = render_audio(piece, layers, font), io.BytesIO()
    if format == "mp3":
        return to_mp3(samples, NOTICE)
    with soundfile.SoundFile(buffer, "w", SAMPLE_RATE, 2, _CODECS[format], format=format) as file:
        tags = {"comment": NOTICE} | (
            ogg_placeholders(len(samples)) if piece.loops and format == "ogg" else {}
        )
        for name, text in tags.items():
            setattr(file, name, text)
        for start in range(0, len(samples), SAMPLE_RATE):  # one long write overflows libvorbis
            file.write(samples[start : start + SAMPLE_RATE])
    if piece.loops and format == "wav":
        return with_wav_loop(buffer.getvalue(), len(samples), SAMPLE_RATE)
    if piece.loops and format == "ogg":
        return with_ogg_loop(buffer.getvalue(), len(samples))
    return buffer.getvalue()
