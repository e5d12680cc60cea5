"""The researcher's heavy work. Each job has a process of its own, so that listeners never wait for
it, and so that the server never loads a model."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from webapp.study.design import Design
from webapp.study.store import Place, Store
from webapp.study.study import Content
from webapp.study.tables import Kind

PILOT_LISTENERS = 30
T = TypeVar("T")


def apart(job: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def build_job(design: Design, folder: Path) -> tuple[Content, dict[str, bytes]]:
    from webapp.study.build import build

    data = os.environ.get("RITORNELLO_DATA")
    return build(design, folder, Path(data) if data else None)


def pilot_job(place: Place, name: str) -> None:
    from webapp.study.pilot import run_pilot

    store = Store(place)
    run_pilot(store, store.study(name), PILOT_LISTENERS)


def report_job(place: Place, name: str, kind: Kind, zipped: bool) -> bytes:
    from webapp.study.analysis.report import report_files
    from webapp.study.analysis.results import load_results

    store = Store(place)
    files = report_files(load_results(store, store.study(name), kind))
    if not zipped:
        return files["report.html"]
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for file, data in files.items():
            archive.writestr(file, data)
    return buffer.getvalue()
