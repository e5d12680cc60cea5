"""Each style's tempos, modes, textures and loudness, for the weights file."""

from collections import defaultdict

from core.models.weights import Habit
from core.music.metre import QUARTER
from train.corpus import Song

MAX_HABITS = 250


def find_habits(songs: list[Song]) -> dict[str, list[Habit]]:
    habits: dict[str, list[Habit]] = defaultdict(list)
    for song in songs:
        piece = song.piece
        if song.style and piece.qpm and len(habits[song.style]) < MAX_HABITS:
            habit = Habit(
                qpm=round(piece.qpm),
                minor=piece.key.minor,
                mean_density=round(len(piece.notes) * QUARTER / piece.end, 2),
                mean_pitch=round(piece.notes["pitch"].mean()),
                velocity=round(piece.notes["velocity"].mean()) if song.played else 70,
                metre=str(piece.metres[len(piece.metres) // 2]),
            )
            habits[song.style].append(habit)
    return dict(habits)
