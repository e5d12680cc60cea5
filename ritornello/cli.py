"""The command line."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.errors import InputError
from core.music.theme import Theme
from ritornello import api, research, space, studies, writing
from ritornello.terminal import BAD_INPUT, Device, for_each, printable, progress, tell

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(writing.app)
app.add_typer(research.app)
app.add_typer(space.app)
app.add_typer(studies.app, name="study")


@app.callback(invoke_without_command=True)
def _without_command(context: typer.Context) -> None:
    """Piano pieces in a mood or style, and variations on your theme. Alone, it opens the app."""
    if context.invoked_subcommand is None:
        from webapp.server import serve

        serve(open_browser=True)


@app.command()
def serve(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 7860, or the next free.")
    ] = None,
    host: Annotated[str, Option(help="Any other address lets other machines in.")] = "127.0.0.1",
    device: Device = None,
) -> None:
    """Run the web app."""
    from webapp import server

    server.serve(host, port)


@app.command()
def inspect(
    themes: writing.Themes,
    as_json: Annotated[bool, Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Show how themes are read."""

    def show(theme: Theme) -> None:
        lines = [f"{theme.name}: {theme.piece.describe()}", *theme.remarks]
        lines += [f"Tracks: {theme.list_tracks()}."] if theme.tracks[1:] else []
        print(json.dumps(theme.summary()) if as_json else "\n  ".join(map(printable, lines)))

    for_each(themes, show)


@app.command()
def learn(
    name: Annotated[str, Argument(help="What to call the style.")],
    pieces: Annotated[list[Path], Argument(help="A handful of your pieces.")],
    device: Device = None,
) -> None:
    """Teach it a style of your own, or add pieces to one."""
    with progress("Learning") as on_progress:
        api.learn(name, pieces, on_progress=on_progress)
    print(f"Learned {name}. Use it as --style {name}")


def main() -> None:
    try:
        sys.exit(app(prog_name="ritornello", standalone_mode=False))
    except InputError as error:
        tell(str(error))
    except typer.TyperException as error:
        tell(f"{' '.join(error.format_message().split())} See --help.")
    except typer.Abort:
        sys.exit(130)
    sys.exit(BAD_INPUT)
