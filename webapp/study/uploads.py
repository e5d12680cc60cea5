"""A design that comes over HTTP. It can name only shipped models and folders sent with it."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from starlette.datastructures import UploadFile

from core.errors import InputError
from core.generate.checks import check_choice
from core.models.shipped import MODELS
from webapp.study.design import PEOPLE, Design

MAX_FILES, MAX_BYTES = 5_000, 1_000_000_000
_PLAIN = re.compile(r"[^./\\:\0][^/\\:\0]*")


def check_confined(design: Design) -> None:
    for folder in filter(None, [design.themes, *(system.folder for system in design.systems)]):
        if not _PLAIN.fullmatch(folder):
            raise InputError(f"{folder}: here a folder is the plain name of one that you upload")
    for model in filter(None, (system.model for system in design.systems)):
        check_choice("model", model, (*MODELS, PEOPLE))


def save_uploads(files: Iterable[UploadFile], base: Path) -> None:
    """Each file is named FOLDER/FILE."""
    for file in files:
        parts = (file.filename or "").split("/")
        if len(parts) != 2 or not all(_PLAIN.fullmatch(p) and len(p.encode()) < 250 for p in parts):
            raise InputError(f"{file.filename}: put each file straight into its system's folder")
        (base / parts[0]).mkdir(exist_ok=True)
        with base.joinpath(*parts).open("wb") as target:
            shutil.copyfileobj(file.file, target)
