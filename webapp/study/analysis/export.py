"""The tables that leave the app, as CSV that a spreadsheet cannot run, and their codebook."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import select

from core.spreadsheets import as_text
from webapp.study.analysis.findings import Findings
from webapp.study.analysis.results import FLAGS, Results, iso_time
from webapp.study.design import Design
from webapp.study.screens import trial_questions
from webapp.study.store import Store
from webapp.study.study import Study
from webapp.study.tables import Kind, listeners, take_ratings

COLUMNS = {
    "participant": "A random id. It is the same in every file.",
    "group": "The theme, style or file name that the systems' pieces share.",
    "data_set": "Where the group's theme comes from, or All for every group together.",
    "style": "The style that the systems were asked for.",
    "trial": "The trial's place in this listener's order, from 1.",
    "system": "The system that made the piece. For a comment on an A/B trial, the one heard as A.",
    "versus": "In an A/B trial, the other system.",
    "side": "In an A/B trial, whether this system was A or B.",
    "question": "One of the questions at the end of this codebook.",
    "rating": "The point on the scale. An A/B trial has two rows: 1 for the chosen piece, and 0.",
    "answer": "An apostrophe is put before anything that a spreadsheet could take for a formula.",
    "seconds": "The trial's time, by the server's clock. In stimuli.csv, the sound's length.",
    "excluded": "1 if a flag that the design names leaves this listener out of the main analysis.",
    "simulated": "1 if this comes from a pilot's simulated listeners, and not from people.",
    "outcome": "under_way, finished, failed_checks (which is finished too) or screened_out.",
    "consented": "When consent was given, in UTC.",
    "consent_version": "A hash of the information and the statements that were agreed to.",
    "minutes": "From consent to the last answer.",
    "trials": "How many trials were answered.",
    **{flag: f"1 if: {meaning}." for flag, meaning in FLAGS.items()},
    "origin": "The file, or the model and seed, that the sound was made from.",
    "sha256": "The digest of the MP3 file that listeners heard.",
    "sample": "included, after exclusions, or everyone.",
    "mean": "The mean rating. In hypotheses.csv, the first system's minus the second's.",
    "low": "The lower end of the mean's 95% interval.",
    "high": "The upper end of the mean's 95% interval.",
    "hypothesis": "Its number in the design.",
    "claim": "The alternative hypothesis. The null is that there is no difference.",
    "listeners": "How many rated both systems.",
    "log10_bf": "The base-10 logarithm of the Bayes factor for the claim over the null.",
    "bf_error": "The Bayes factor's relative Monte Carlo error.",
    "reading": "What the Bayes factor says, in words.",
}


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(header)
    writer.writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value.replace("\0", ""))
    return "" if value != value else value  # NaN


def tables(results: Results, samples: dict[str, Findings]) -> dict[str, bytes]:
    """Each file by its name. None has a token or a Prolific ID."""
    means = [
        (sample, data_set, *cell, *estimate)
        for sample, findings in samples.items()
        for data_set, cells in findings.means.items()
        for cell, estimate in cells.items()
    ]
    tests = [
        (
            *(sample, test.hypothesis, test.contrast.question, test.claim, test.listeners),
            *(*test.difference, test.factor.log / np.log(10), test.factor.error, test.reading),
        )
        for sample, findings in samples.items()
        for test in findings.tests
    ]
    stimuli = [
        (group.name, group.data_set, group.style, system, sound.seconds, sound.origin, sound.digest)
        for group in results.study.content.groups
        for system, sound in {"(theme)": group.theme, **group.pieces}.items()
        if sound
    ]
    frames = {
        "ratings": results.ratings,
        "answers": results.answers,
        "participants": results.participants,
        "withdrawn": _frame([(id,) for id in results.withdrawn], "participant"),
        "means": _frame(means, "sample data_set system question mean low high"),
        "hypotheses": _frame(
            tests,
            "sample hypothesis question claim listeners mean low high log10_bf bf_error reading",
        ),
    }
    frames = {name: f.assign(simulated=int(results.simulated)) for name, f in frames.items()}
    frames["stimuli"] = _frame(stimuli, "group data_set style system seconds origin sha256")
    files = {
        f"{name}.csv": to_csv(list(frame), frame.to_numpy(object)) for name, frame in frames.items()
    }
    files["answers.csv"] = "\ufeff".encode() + files["answers.csv"]  # or Excel garbles comments
    codebook = [(f"{name}.csv", c, COLUMNS[c]) for name, frame in frames.items() for c in frame]
    codebook += _questions(results.study.design)
    return files | {"codebook.csv": to_csv(("file", "name", "meaning"), codebook)}


def _frame(rows: Sequence[Sequence[Any]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def _questions(design: Design) -> Iterator[tuple[str, str, str]]:
    for index, question in enumerate(trial_questions(design) + design.closing + design.background):
        rated, values = index < len(design.questions), question.describe_answers()
        if rated and design.trial == "ab":
            values = "1 = chosen, 0 = not chosen"
        file = "ratings.csv" if rated else "answers.csv"
        yield file, f"question {question.name}", f"{question.text} ({values})"


def prolific_csv(store: Store, study: Study) -> bytes:
    """For paying people. A Prolific ID identifies someone across studies, so it is kept apart."""
    columns = listeners.c["id", "prolific_pid", "prolific_study", "prolific_session", "outcome"]
    query = select(*columns).filter_by(study=study.id, kind=Kind.REAL).order_by("consented")
    rows = store.database.rows(query.where(listeners.c.prolific_pid.is_not(None)))
    return to_csv(["participant", *columns.keys()[1:]], rows)


def take_ratings_csv(store: Store) -> bytes:
    """The ratings that visitors gave their own takes in the composer's app."""
    rows = [
        (row.visitor, row.id, iso_time(row.at), row.rating, json.dumps(row.details))
        for row in store.database.rows(select(take_ratings).order_by("at"))
    ]
    return to_csv(("visitor", "take", "rated", "rating", "details"), rows)
