"""MP3 files, by lameenc. libsndfile offers only a setting of LAME that takes five times as long."""

import struct

import lameenc
import numpy as np

RATE, KBPS, FAST = 44_100, 192, 7
FRAME, DELAY = 1152, 576
"""In samples."""
FRAME_BYTES = FRAME / RATE * KBPS * 1000 / 8


def to_mp3(samples: np.ndarray, comment: str) -> bytes:
    """From stereo samples at `RATE`, with full scale at 1."""
    encoder = lameenc.Encoder()
    encoder.set_in_sample_rate(RATE)
    encoder.set_bit_rate(KBPS)
    encoder.set_quality(FAST)
    sound = encoder.encode(np.rint(samples * 32767).astype("<i2").tobytes()) + encoder.flush()
    return _tag(comment) + _info_frame(bytes(sound), len(samples)) + sound


def _tag(comment: str) -> bytes:
    text = b"\0eng\0" + comment.encode("ascii")
    frame = b"COMM" + len(text).to_bytes(4) + b"\0\0" + text
    return b"ID3\3\0\0\0\0" + bytes(divmod(len(frame), 128)) + frame


def _info_frame(sound: bytes, length: int) -> bytes:
    """Tells a player what the encoder added at both ends. Without it, the music is 25 ms late."""
    frames, size = round(len(sound) / FRAME_BYTES), int(FRAME_BYTES)
    header = sound[:2] + bytes([sound[2] & 0xFC, sound[3]]) + bytes(32)
    seeking = bytes(percent * 256 // 100 for percent in range(100))
    info = struct.pack(">4s3I100sI", b"Info", 15, frames, size + len(sound), seeking, 0)
    trim = DELAY << 12 | frames * FRAME - DELAY - length
    return (header + info + b"LAME3.100" + bytes(12) + trim.to_bytes(3)).ljust(size, b"\0")
