"""HTML documents that stand alone. Every value put into one is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from webapp.study.reading import ASSETS


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader([ASSETS / "documents", ASSETS / "static"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def fill(document: str, **values: Any) -> str:
    return _environment().get_template(f"{document}.jinja").render(values)
