"""The HTML for a theme and for takes. Every name that a user supplied is escaped here."""

import json
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import gradio as gr

from core.generate.request import Vary
from core.generate.take import Take
from core.measure.variation import shared_notes
from core.music.theme import Theme
from core.render.audio import NoSynthError
from core.render.roll import draw_roll

PLAYER = Path(__file__).parents[1] / "assets/page/player.js"
MAX_DRAWN_NOTES = 10_000


def theme_card(theme: Theme) -> str:
    remarks = "".join(f"<li>{escape(remark)}</li>" for remark in theme.remarks)
    roll = draw_roll(theme.piece) if len(theme.piece.notes) <= MAX_DRAWN_NOTES else ""
    return (
        f'<article class="card theme"><header><h2>{escape(theme.name)}</h2>'
        f"<p>{theme.piece.describe()}</p></header><ul>{remarks}</ul>"
        f'<div class="roll" tabindex="0">{roll}</div></article>'
    )


class TakeList:
    """The part of a tab in which takes appear."""

    def __init__(self) -> None:
        self.view = gr.HTML(js_on_load=PLAYER.read_text(encoding="utf-8"), min_height=80)

    def cards(self, takes: Sequence[Take]) -> str:
        try:
            # WAV, because encoding MP3 takes longer than writing and playing the notes together.
            urls, problem = [self._serve(sound) for sound in (take.audio() for take in takes)], ""
        except NoSynthError as error:
            urls, problem = [""] * len(takes), f'<p class="problem">{escape(str(error))}</p>'
        return problem + "".join(map(_take_card, takes, urls))

    def _serve(self, sound: bytes) -> str:
        """Hand the file to Gradio's cache, which guards it with a salted hash and expires it."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "take.wav")
            path.write_bytes(sound)
            return f"gradio_api/file={quote(self.view.move_resource_to_block_cache(path) or '')}"


def _take_card(take: Take, url: str) -> str:
    piece, name = take.piece, escape(f"{take.stem}-{take.number}")
    facts = take.describe()
    if isinstance(take.request, Vary):
        share = shared_notes(take.request.passage, piece)
        facts += f'; {share:.0%} of notes in common with <span class="swatch">the theme</span>'
    midi = f"data:audio/midi;base64,{b64encode(take.midi()).decode()}"
    links = f'<a href="{midi}" download="{name}.mid">Download MIDI</a>'
    player = ""
    if url:
        links += f'<a href="{url}" download="{name}.wav">WAV</a>'
        player = (
            f'<audio controls preload="auto" src="{url}" aria-label="Take {take.number}"></audio>'
        )
    beats = piece.grid.beats
    timeline = json.dumps(
        [piece.seconds_at(beats).round(3).tolist(), (beats / piece.end).round(5).tolist()]
    )
    return (
        f'<article class="card take" data-timeline="{timeline}">'
        f"<header><h2>Take {take.number}</h2><p>{facts}</p></header>"
        f'<div class="roll" tabindex="0">{take.roll()}</div>'
        f"<footer>{player}{links}</footer></article>"
    )
