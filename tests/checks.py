"""What must hold of every take."""

import numpy as np


def assert_rereads(take):
    """pretty_midi finds the take's notes in its file, at the right seconds."""
    piece, hands = take.piece, take.to_pretty_midi().instruments
    starts, lengths = piece.notes["onset"], piece.notes["length"]
    columns = piece.notes["pitch"], *map(piece.seconds_at, (starts, starts + lengths))
    expected = sorted(zip(*columns, piece.notes["velocity"], strict=True))
    found = sorted((n.pitch, n.start, n.end, n.velocity) for hand in hands for n in hand.notes)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert 21 <= found[0][0] <= found[-1][0] <= 108
