"""The commands for listening studies."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from core.errors import InputError
from core.music.piece import counted
from ritornello.terminal import printable, progress, tell

if TYPE_CHECKING:
    from webapp.study.store import Store

Name = Annotated[str, Argument(help="The study's name, which is part of its link.")]
Out = Annotated[Path, Option(help="The folder to write to.")]
TEMPLATE_HELP = "emotion, composer or variation."

app = typer.Typer(help="Run listening studies.", rich_markup_mode=None)


@contextmanager
def _store() -> Iterator["Store"]:
    from webapp.study.database import FAILURES, cause_of
    from webapp.study.store import open_store

    try:
        yield open_store()
    except FAILURES as error:
        raise InputError(f"the studies' storage failed: {cause_of(error)}") from error


def _write(out: Path, files: Mapping[str, bytes]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (out / name).write_bytes(data)
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from error
    print("\n".join(printable(str(out / name)) for name in files))


@app.command()
def template(name: Annotated[str, Argument(help=TEMPLATE_HELP)]) -> None:
    """Print a template, to start a design from."""
    from webapp.study.reading import template_text

    print(template_text(name), end="")


@app.command()
def create(
    name: Name,
    template: Annotated[str | None, Option(help=TEMPLATE_HELP)] = None,
    design: Annotated[Path | None, Option(help="A YAML or JSON file.")] = None,
    data: Annotated[Path | None, Option(help="The data sets, for people's variations.")] = None,
    add: Annotated[list[str] | None, Option(help="Another model, such as studio.")] = None,
    ask_emotion: Annotated[
        bool, Option("--ask-emotion", help='Also ask "Which emotion did you hear?".')
    ] = False,
    contact: Annotated[str | None, Option(help="Who runs it, and how to reach them.")] = None,
    seed: Annotated[int | None, Option(help="Chooses the stimuli.")] = None,
) -> None:
    """Make a study's stimuli, freeze it and open it."""
    from webapp.study.build import build
    from webapp.study.reading import checked, read_design, revised
    from webapp.study.screens import minutes

    if (template is None) == (design is None):
        raise InputError("give either --template or --design")
    if data and not data.is_dir():
        raise InputError(f"{data}: there is no such folder")
    asked = read_design(design) if design else checked({"template": template})
    added = [model for model in add or () if model not in asked.names]
    changes: dict[str, Any] = {"contact": contact, "seed": seed, "ask_style": ask_emotion or None}
    asked = revised(asked, systems=[*asked.systems, *added], **changes)
    with _store() as store:
        store.check_free(name)
        with progress("Making the stimuli") as on_progress:
            built = build(asked, design.parent if design else Path(), data, on_progress)
        study = store.launch(name, *built)
    content = study.content
    for remark in content.remarks:
        tell(remark)
    print(
        f"{name} is open: {counted(len(content.groups), 'group')} of "
        f"{', '.join(study.design.names)}; {counted(content.trials_each, 'trial')} a listener, "
        f"about {minutes(content)} minutes.\n"
        f"Start `ritornello study serve`. Listeners go to {study.path}\n"
        f"To try it without being counted, go to {study.path}?preview={study.preview}"
    )


@app.command()
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 is any free one.")] = 7861,
    host: Annotated[str, Option(help="Any other address lets other machines in.")] = "127.0.0.1",
) -> None:
    """Serve the studies alone, without the generators."""
    from webapp.study import server

    with _store():
        server.serve(host, port)


@app.command("list")
def list_studies() -> None:
    """Show each study, and how many have taken part."""
    from webapp.study.overview import overview

    with _store() as store:
        for study in store.studies():
            facts = overview(store, study)
            counts = "{finished} finished, {under_way} under way, {withdrawn} withdrawn"
            print(
                f"{study.name}: {'open' if facts['open'] else 'closed'}; {counts.format(**facts)}; "
                f"delete by the end of {study.kept_until}; try {study.path}?preview={study.preview}"
            )


@app.command()
def ethics(name: Name, out: Out) -> None:
    """Write the pack for an ethics board."""
    from webapp.study.ethics import ethics_pack

    with _store() as store:
        _write(out, {"ethics.html": ethics_pack(store.study(name), store.place).encode()})


@app.command()
def pilot(
    name: Name,
    listeners: Annotated[int, Option(help="How many to simulate.")],
    effect: Annotated[float, Option(help="Points between each system and the next.")] = 0.5,
    dropouts: Annotated[float, Option(min=0, max=1, help="The share who stop early.")] = 0,
    careless: Annotated[float, Option(min=0, max=1, help="The share who click through.")] = 0,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Run simulated listeners, and estimate how many real ones an effect needs."""
    from webapp.study.pilot import run_pilot
    from webapp.study.simulation import CONVINCING, POWER, SIZES, listeners_needed

    with _store() as store, progress("Simulating") as on_progress:
        study = store.study(name)
        run_pilot(store, study, listeners, effect, dropouts, careless, seed, on_progress)
    print(
        f"{counted(listeners, 'simulated listener')} took part, apart from any real ones. "
        f"See them with `ritornello study report {name} --pilot --out DIR`."
    )
    if effect:
        needed = listeners_needed(study.content, effect, seed)
        print(
            f"In simulation, a difference of {effect:g} points needs "
            f"{f'about {needed}' if needed else f'more than {SIZES[-1]}'} listeners, after "
            f"exclusions, for a Bayes factor over {CONVINCING} in {POWER:.0%} of studies."
        )


@app.command()
def report(
    name: Name,
    out: Out,
    pilot: Annotated[bool, Option("--pilot", help="Of the simulated listeners.")] = False,
    prolific: Annotated[bool, Option("--prolific", help="Also write Prolific IDs.")] = False,
    audio: Annotated[bool, Option("--audio", help="Also write the stimuli.")] = False,
) -> None:
    """Write the report, its figures, and the ratings with their codebook."""
    from webapp.study.analysis.export import prolific_csv
    from webapp.study.analysis.report import report_files
    from webapp.study.analysis.results import load_results
    from webapp.study.tables import Kind

    with _store() as store:
        study = store.study(name)
        results = load_results(store, study, Kind.SIMULATED if pilot else Kind.REAL)
        if pilot and results.participants.empty:
            raise InputError(f"{name} has no pilot yet; run `study pilot {name} --listeners 30`")
        files = report_files(results)
        if prolific:
            files["prolific.csv"] = prolific_csv(store, study)
        for sound in study.content.sounds if audio else ():
            files[f"{sound.digest}.mp3"] = store.sound(study, sound.digest)
    _write(out, files)


@app.command()
def takes(out: Out) -> None:
    """Write the ratings that takes were given in the composer's app."""
    from webapp.study.analysis.export import take_ratings_csv

    with _store() as store:
        _write(out, {"take-ratings.csv": take_ratings_csv(store)})


@app.command()
def close(name: Name) -> None:
    """Take no new listeners. Those under way can finish, and anyone can still withdraw."""
    with _store() as store:
        store.set_open(store.study(name), False)


@app.command("open")
def reopen(name: Name) -> None:
    """Take new listeners again."""
    with _store() as store:
        store.set_open(store.study(name), True)


@app.command()
def delete(
    name: Name, yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Erase a study, with its stimuli and all its answers."""
    with _store() as store:
        study = store.study(name)
        if yes or typer.confirm(f"Erase {name} and all its answers?", abort=True):
            store.delete(study)
