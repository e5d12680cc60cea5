"""A study's report, and the files that go with it."""

import time
from base64 import b64encode
from collections.abc import Iterator

import pandas as pd

from webapp.study.analysis.export import tables
from webapp.study.analysis.findings import ALL, analyse, by_data_set
from webapp.study.analysis.intervals import DRAWS
from webapp.study.analysis.results import FLAGS, Results, iso_time
from webapp.study.analysis.violins import draw_violins
from webapp.study.design import COMMENT, STYLE
from webapp.study.documents import fill

MAX_LISTED = 300
"""Of comments and flagged listeners, on the page. The CSV files have them all."""


def report_files(results: Results) -> dict[str, bytes]:
    """Each file by its name: `report.html`, which stands alone, the tables and the figures."""
    study, design, included = results.study, results.study.design, results.included
    samples = {"included": analyse(design, included)}
    if len(included) < len(results.ratings):
        samples["everyone"] = analyse(design, results.ratings)
    files = tables(results, samples)
    files["design.json"] = design.model_dump_json(indent=2).encode()
    files["frozen.json"] = study.frozen.encode()

    figures = {}
    parts = dict(by_data_set(included)) if len(included) else {}
    for name in [name for name in parts if name != ALL] or parts:
        title = ("Simulated ratings: " * results.simulated) + (study.name if name == ALL else name)
        drawn = draw_violins(design, parts[name], title)
        files |= {f"violins-{name.lower()}.{format}": data for format, data in drawn.items()}
        figures[title] = b64encode(drawn["svg"]).decode()

    people, answers = results.participants, results.answers
    texts = [COMMENT, *(q.name for q in design.closing + design.background if q.kind == "text")]
    heard = results.ratings.groupby("group").participant.nunique()
    page = fill(
        "report.html",
        results=results,
        study=study,
        design=design,
        samples=samples,
        figures=figures,
        made=iso_time(time.time()),
        flags=FLAGS,
        people=people,
        kept=people[people.excluded == 0],
        flagged=people[people[list(FLAGS)].any(axis=1)].to_dict("records"),
        heard=[int(heard.get(group.name, 0)) for group in study.content.groups],
        recognition=list(_recognition(answers[answers.excluded == 0])),
        summaries=list(_summaries(results)),
        comments=answers[answers.question.isin(texts)].to_dict("records"),
        most=MAX_LISTED,
        draws=DRAWS,
    )
    return {"report.html": page.encode(), **files}


def _recognition(answers: pd.DataFrame) -> Iterator[tuple[str, float, int]]:
    """For each system, how often listeners heard the style that was asked for, and of how many."""
    for system, rows in answers[answers.question == STYLE].groupby("system"):
        yield system, (rows.answer == rows["style"]).mean(), len(rows)


def _summaries(results: Results) -> Iterator[tuple[str, int, str]]:
    design, answers = results.study.design, results.answers[results.answers.excluded == 0]
    for question in design.closing + design.background:
        values = answers[answers.question == question.name].answer
        if question.kind == "choice" and len(values):
            counts = (f"{option}: {(values == option).sum()}" for option in question.options)
            yield question.text, len(values), ", ".join(counts)
        elif question.kind != "text" and len(values):
            low, median, high = values.astype(float).quantile([0.25, 0.5, 0.75])
            summary = f"Mean {values.mean():.1f}, median {median:g}, quartiles {low:g} and {high:g}"
            yield question.text, len(values), summary
