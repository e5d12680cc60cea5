"""The variation template's study with noise for sounds, which the study benchmarks share."""

import os

from webapp.study.reading import checked
from webapp.study.study import Content, Group, Sound, digest_of

MP3_BYTES = 600_000
"""The size of 30 seconds."""


def variation_study(size: int = MP3_BYTES) -> tuple[Content, dict[str, bytes]]:
    design, mp3s = checked({"template": "variation", "examples": 0, "practice": False}), {}

    def sound() -> Sound:
        mp3 = os.urandom(size)
        mp3s[digest_of(mp3)] = mp3
        return Sound(digest=digest_of(mp3), seconds=30)

    groups = tuple(
        Group(
            name=f"theme-{number}",
            data_set=("POP909-TVar", "VGMIDI-TVar")[number % 2],
            theme=sound(),
            pieces={name: sound() for name in design.names},
        )
        for number in range(design.groups)
    )
    return Content(design=design, groups=groups, volume=sound()), mp3s
