"""What waits in Gradio's queue: the page's requests to the models, and the public endpoints."""

import json
import secrets
import shutil
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from anyio.to_thread import run_sync
from pydantic import ValidationError

from core.errors import InputError
from core.generate.checks import check_choice
from core.generate.request import DEFAULT_CLOSENESS, DEFAULT_TAKES
from core.limits import MAX_QUEUE
from core.render.audio import AUDIO_FORMATS, PIANO
from webapp import tasks, themes
from webapp.chores import chore
from webapp.exports import exported
from webapp.host import Host
from webapp.records import Entry, Id, Lesson, Order, Record, first_fault, new_id
from webapp.routes import check_audio_minutes
from webapp.worker import Message, Worker

FILE_SECONDS = 600
"""How long a client's uploads and takes stay in Gradio's cache."""
STYLE_BYTES = 1_000_000
"""Room for an adapter."""
Files = tuple[list[gr.FileData], list[dict[str, Any]]]


class Job(Record):
    order: Order
    source: Id | None = None


class Endpoints:
    def __init__(self, host: Host, worker: Worker, cache: Path) -> None:
        self.host, self.worker, self.cache = host, worker, cache

    def blocks(self) -> gr.Blocks:
        """The page calls the first two by their index."""
        in_turn: dict[str, Any] = {"concurrency_id": "write", "concurrency_limit": 1}
        with gr.Blocks(
            title="Ritornello", analytics_enabled=False, delete_cache=(60, FILE_SECONDS)
        ) as blocks:
            gr.api(self.write, api_visibility="private", **in_turn)
            gr.api(self.learn, api_visibility="private", concurrency_limit=1)
            gr.api(self.compose, api_name="compose", **in_turn)
            gr.api(self.vary, api_name="vary", **in_turn)
        return blocks.queue(max_size=MAX_QUEUE, api_open=False)

    async def write(self, job: str, request: gr.Request) -> AsyncIterator[str]:
        async with aclosing(_as_json(self._write(job, request))) as lines:
            async for line in lines:
                yield line

    async def learn(self, lesson: str, request: gr.Request) -> AsyncIterator[str]:
        async with aclosing(_as_json(self._learn(lesson, request))) as lines:
            async for line in lines:
                yield line

    async def _write(self, text: str, request: gr.Request) -> AsyncGenerator[list[Message], None]:
        """A take is stored before the page hears of it."""
        job, who = Job.model_validate_json(text), self.host.visitor(request.headers)
        workspace, slots = who.workspace, list[Message]()
        await run_sync(self.host.make_room, who)
        source = await run_sync(workspace.entry, job.source) if job.source else None
        task = partial(tasks.write, job.order, source, workspace.home)
        async with aclosing(self.worker.run(task)) as batches:
            async for messages in batches:
                for message in messages:
                    if "slots" in message:
                        slots = message["slots"]
                        _place(slots, job.order, await run_sync(workspace.next_numbers, len(slots)))
                    if "entry" in message:
                        card, sheet = message.pop("entry")
                        card = card.model_copy(update=slots[message["slot"]])
                        await run_sync(workspace.add, [(card, sheet)])
                        message["card"] = card.model_dump(exclude_none=True)
                yield messages

    async def _learn(self, text: str, request: gr.Request) -> AsyncGenerator[list[Message], None]:
        """A lesson takes minutes, so it has a worker of its own and nobody's music waits."""
        lesson, who = Lesson.model_validate_json(text), self.host.visitor(request.headers)
        pieces = await run_sync(who.workspace.entries, lesson.pieces)
        await run_sync(self.host.make_room, who, STYLE_BYTES)
        worker = await run_sync(Worker)
        try:
            task = partial(tasks.learn, lesson.name, pieces, who.workspace.home)
            async with aclosing(worker.run(task)) as batches:
                async for messages in batches:
                    yield messages
        finally:
            worker.retire()

    async def compose(
        self,
        style: str | None = None,
        bars: int | None = None,
        seconds: float | None = None,
        key: str | None = None,
        tempo: float | None = None,
        metre: str = "4/4",
        form: str | None = None,
        chords: str | None = None,
        path: str | None = None,
        ending: str | None = None,
        takes: int = DEFAULT_TAKES,
        seed: int | None = None,
        model: str = "studio",
        format: str = "mid",
    ) -> Files:
        """New piano pieces in a style. Returns a file for each take, and what each take is."""
        return await self._answer("compose", locals())

    async def vary(
        self,
        theme: gr.FileData,
        closeness: float = DEFAULT_CLOSENESS,
        style: str | None = None,
        keep: list[str] | None = None,
        melody: str | None = None,
        technique: str | None = None,
        bars: str | None = None,
        tempo: float | None = None,
        ending: str | None = None,
        takes: int = DEFAULT_TAKES,
        seed: int | None = None,
        model: str = "studio",
        format: str = "mid",
    ) -> Files:
        """Variations on a MIDI, MusicXML or ABC file. Returns what `compose` does."""
        return await self._answer("vary", locals())

    async def _answer(self, command: str, options: dict[str, Any]) -> Files:
        try:
            check_choice("format", format := options["format"], ("mid", "musicxml", *AUDIO_FORMATS))
            order = Order.model_validate(options | {"command": command})
            source = await self._read(options["theme"]) if command == "vary" else None
            entries = await self._takes(order, source)
            check_audio_minutes([card for card, _ in entries if format in AUDIO_FORMATS], False)
            files = await chore(exported, entries, [format], [], PIANO)
        except (InputError, ValidationError) as error:
            raise gr.Error(_cause(error), print_exception=False) from error
        facts = [
            card.facts.model_dump() | {"settings": card.order and card.order.options()}
            for card, _ in entries
        ]
        return await run_sync(self._cached, files), facts

    async def _read(self, upload: Any) -> Entry:
        path = Path(upload.get("path", "") if isinstance(upload, dict) else "").resolve()
        if not (path.is_relative_to(self.cache.resolve()) and path.is_file()):
            raise InputError("upload the theme, as gradio_client.handle_file does")
        return await chore(themes.uploaded, await run_sync(path.read_bytes), path.name)

    async def _takes(self, order: Order, source: Entry | None) -> list[Entry]:
        """A client has no workspace, and so none of anyone's own styles."""
        entries: dict[int, Entry] = {}
        task = partial(tasks.write, order, source, self.cache / "nobody")
        async with aclosing(self.worker.run(task)) as batches:
            async for messages in batches:
                for message in messages:
                    if "error" in message:
                        raise InputError(message["error"])
                    if "entry" in message:
                        message["entry"][0].number = message["slot"] + 1
                        entries[message["slot"]] = message["entry"]
        return [entries[slot] for slot in sorted(entries)]

    def _cached(self, files: list[tuple[str, bytes]]) -> list[gr.FileData]:
        for old in self.cache.iterdir():  # Gradio expires files, and leaves their folders
            if old.stat().st_mtime < time.time() - 2 * FILE_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        folder = self.cache / secrets.token_hex(16)
        folder.mkdir()
        for name, data in files:
            (folder / name).write_bytes(data)
        return [gr.FileData(path=str(folder / name), orig_name=name) for name, _ in files]


def _place(slots: list[Message], order: Order, numbers: range) -> None:
    """Give each take to come its id, number and batch. Each set of layers is a batch."""
    size = len(order.styles or slots) if order.command == "layers" else len(slots)
    batches, made = [new_id() for _ in slots], time.time()
    for index, (slot, number) in enumerate(zip(slots, numbers, strict=True)):
        slots[index] = slot | {
            "id": new_id(),
            "number": number,
            "batch": batches[index // size],
            "made": made,
        }


async def _as_json(batches: AsyncGenerator[list[Message], None]) -> AsyncGenerator[str, None]:
    """Text passes through Gradio without being searched for files."""
    try:
        async with aclosing(batches):
            async for messages in batches:
                yield json.dumps(messages)
    except (InputError, ValidationError) as error:
        yield json.dumps([{"error": _cause(error), "option": _option(error)}])


def _cause(error: InputError | ValidationError) -> str:
    return first_fault(error) if isinstance(error, ValidationError) else str(error)


def _option(error: InputError | ValidationError) -> object:
    place = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
    return place[1] if len(place) > 1 else None
