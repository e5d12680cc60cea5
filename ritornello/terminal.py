"""How commands speak. Results go to standard output; progress and errors go to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from core.errors import InputError
from core.generate.checks import check_choice
from core.models.shipped import DEVICE_VARIABLE, DEVICES
from core.music.read import read_theme
from core.music.theme import Theme

BAD_INPUT = 2


def _use_device(name: str | None) -> str | None:
    """Through the environment, which worker processes inherit."""
    if name:
        check_choice("device", name, DEVICES)
        if name == "cuda":
            from core.models.weights import choose_device

            choose_device(name)  # refused now, and not in a worker
        os.environ[DEVICE_VARIABLE] = name
    return name


Device = Annotated[
    str | None, typer.Option(callback=_use_device, help="cpu or cuda. Default: whichever suits.")
]


def printable(line: str) -> str:
    """A file's name must not break the line, or steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


def for_each(paths: list[Path], use: Callable[[Theme], None]) -> None:
    """One bad file does not stop the others."""
    causes = set()
    for path in paths:
        try:
            use(read_theme(path))
        except InputError as error:
            if str(error) not in causes:
                tell(str(error))
            causes.add(str(error))
    if causes:
        raise typer.Exit(BAD_INPUT)
