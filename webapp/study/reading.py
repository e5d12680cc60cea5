"""Read a design from YAML, JSON or a template, with messages that name the field."""

import json
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from core.errors import InputError
from core.generate.checks import check_choice
from webapp.study.design import FORMAT, Design, Part

ASSETS = Path(__file__).parents[2] / "assets/study"
TEMPLATES = ("emotion", "composer", "variation")
MAX_DESIGN_BYTES = 200_000
_CAUSES = {
    "missing": "it is missing",
    "model_type": "it should be a set of named fields",
    "tuple_type": "it should be a list, such as [a, b]",
    "string_type": "it should be text; if it has a colon, put it in quotes",
    "string_pattern_mismatch": "use only letters, digits, - and _",
}
_QUOTE = "put text in quotes if it has a colon, a comma or a question mark"


class _Loader(yaml.BaseLoader):
    """Every value stays text, so that an option "No" and a code "0123" mean what they say."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        super().construct_mapping(node, deep)  # refuses keys that are lists
        for name, value in node.value if node.flow_style else ():
            if value.value == "" and not value.style:  # `{text: Good, as music}` would lose its end
                line = name.start_mark.line + 1
                raise InputError(f"line {line}: {name.value!r} has no value; {_QUOTE}")
        fields = _unique(self.construct_pairs(node, deep))
        given = {name: value for name, value in fields.items() if value not in ("", "~", "null")}
        return given.pop("<<") | given if isinstance(given.get("<<"), dict) else given


def _unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    fields = {}
    for name, value in pairs:
        if name in fields:
            raise InputError(f"{name}: it is given twice")
        fields[name] = value
    return {name: value for name, value in fields.items() if value is not None}


def template_text(name: str) -> str:
    check_choice("template", name, TEMPLATES)
    return (ASSETS / "templates" / f"{name}.yaml").read_text("utf-8")


def read_design(path: Path) -> Design:
    try:
        with path.open("rb") as file:
            return parse_design(file.read(MAX_DESIGN_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot open it: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse_design(data: bytes) -> Design:
    return checked(_fields(data))


def checked(fields: Mapping[str, Any]) -> Design:
    """The design with these fields, over those of its `template` if it names one."""
    fields = {name: value for name, value in fields.items() if value is not None}
    inherited = "template" in fields and "hypotheses" not in fields
    while "template" in fields:
        name = fields.pop("template")
        fields = _fields(template_text(name if isinstance(name, str) else "").encode()) | fields
    try:
        return Design.model_validate(fields)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        cause = _explained(problems[0])
        if inherited and cause.startswith("hypotheses"):
            cause += "; these are the template's, so give your own, or `hypotheses: []`"
        raise InputError(cause) from error


def revised(design: Design, **changes: Any) -> Design:
    """A change to None is no change."""
    return checked(design.model_dump() | {n: v for n, v in changes.items() if v is not None})


def _fields(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_DESIGN_BYTES:
        raise InputError(f"the design is too large: the limit is {MAX_DESIGN_BYTES // 1000} kB")
    try:
        try:  # JSON is nearly YAML, but may be indented with tabs
            fields = json.loads(data, object_pairs_hook=_unique, parse_int=str)
        except (json.JSONDecodeError, UnicodeError):
            fields = yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = error.problem or ""
        cause = f"{error.context}, {cause}" if cause.startswith("but ") else cause
        raise InputError(f"line {line}: {cause}; indent with spaces, and {_QUOTE}") from error
    except (yaml.YAMLError, OverflowError, UnicodeError) as error:
        raise InputError("this is not YAML or JSON; save it as UTF-8 text") from error
    except RecursionError as error:
        raise InputError("the design is nested too deeply") from error
    if not isinstance(fields, dict):
        raise InputError("a design is a set of fields, such as `template: emotion`")
    return fields


def _explained(problem: ErrorDetails) -> str:
    """Such as "questions[2].points: it should be at most 11". Items count from 1."""
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    field = "".join(steps).lstrip(".")
    cause = _CAUSES.get(problem["type"], problem["msg"])
    cause = cause.removeprefix("Value error, ").replace("Input ", "it ").replace("Tuple ", "it ")
    if problem["type"] == "extra_forbidden":
        known = {name for part in Part.__subclasses__() for name in part.model_fields}
        near = get_close_matches(str(problem["loc"][-1]), known - {problem["loc"][-1]}, 1)
        cause = "there is no such field here" + (f"; did you mean {near[0]}?" if near else "")
    if "\xa0" in field:
        cause = "it has a no-break space, as text copied from a web page may; use plain spaces"
    if field == "format":
        cause = f"this release reads format {FORMAT}; a later one needs a newer Ritornello"
    return f"{field}: {cause}" if field else cause
