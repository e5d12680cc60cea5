"""Run the models in a process of their own, so that the server always answers at once."""

import multiprocessing
import signal
import sys
import traceback
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from threading import Lock
from typing import Any

import anyio

from core.errors import InputError

Message = dict[str, Any]
Emit = Callable[[Message | None], None]
"""Sends a message, if there is one. Raises once nobody is listening."""
Task = Callable[[Emit], None]
POLL_SECONDS = 0.1
_DONE: Message = {"done": True}
FAULT = "something went wrong while writing; your takes are safe, so try again"


class _StoppedError(Exception):
    pass


class Worker:
    """Does one task at a time, and the caller sees to it that they take turns."""

    def __init__(self, prepare: Callable[[], None] | None = None) -> None:
        self._prepare, self._lock = prepare, Lock()
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._stop, self._busy = context.Event(), False
        arguments = far_end, self._stop, self._prepare
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()

    async def run(self, task: Task) -> AsyncGenerator[list[Message], None]:
        """Its messages, or none now and then, so that the caller can leave. That stops the task."""
        try:
            await anyio.to_thread.run_sync(self._begin, task)
            while self._busy:
                yield await anyio.to_thread.run_sync(self._receive)
        finally:
            self._stop.set()

    def retire(self) -> None:
        """The process tidies up and ends, even if its task has nothing to say for a while."""
        self._process.terminate()
        with self._lock:
            self._pipe.close()

    def _begin(self, task: Task) -> None:
        self._stop.set()
        while self._busy:
            self._receive()  # the last words of a task that was stopped
        with self._lock:
            if not self._process.is_alive():
                self._start()
            self._stop.clear()
            self._busy = True
            self._pipe.send(task)

    def _receive(self) -> list[Message]:
        messages: list[Message] = []
        with self._lock:
            try:
                while self._busy and self._pipe.poll(0 if messages else POLL_SECONDS):
                    messages.append(self._pipe.recv())
                    self._busy = messages[-1] != _DONE
            except (EOFError, OSError):
                self._process.kill()
                self._process.join()
                self._busy = False
                messages.append({"error": FAULT})
        return messages


def _serve(pipe: Connection, stop: Event, prepare: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which ends this
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())

    def emit(message: Message | None) -> None:
        if stop.is_set():
            raise _StoppedError
        if message:
            pipe.send(message)

    if prepare:
        with suppress(InputError):  # each task will then give the cause
            prepare()
    with suppress(EOFError, ConnectionError):
        while task := pipe.recv():
            try:
                with suppress(_StoppedError):
                    task(emit)
            except InputError as error:
                pipe.send({"error": str(error)})
            except Exception:
                traceback.print_exc()
                pipe.send({"error": FAULT})
            pipe.send(_DONE)
