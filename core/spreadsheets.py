"""Keep users' text from being run by a spreadsheet that opens our CSV."""

import re

# Where a spreadsheet's separator is the semicolon, a cell can start in the middle of a text.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def as_text(cell: str) -> str:
    """With an apostrophe before anything that could be taken for a formula."""
    return _FORMULA.sub(r"\1'", cell)
