"""The writes that make up a listener's record, whether it is new or comes back from a bucket."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, update

from webapp.study.tables import answers, listeners, slots, withdrawals

_ANSWER = insert(answers)
_ADVANCE = update(listeners).filter_by(id=bindparam("listener"))


def add_listener(connection: Connection, listener: Mapping[str, Any]) -> None:
    connection.execute(insert(listeners), listener)
    held = listener["plan"]["slots"]
    rows = [{"listener": listener["id"], "group": group, "order": order} for group, order in held]
    connection.execute(insert(slots), rows)


def add_answer(connection: Connection, answer: Mapping[str, Any]) -> None:
    connection.execute(_ANSWER, answer)
    connection.execute(_ADVANCE, {"listener": answer["listener"], **progress_after(answer)})


def progress_after(answer: Mapping[str, Any]) -> dict[str, Any]:
    return {"step": answer["step"] + 1, "seen": answer["at"], "outcome": answer["outcome"]}


def add_withdrawal(connection: Connection, study: str, listener: str, counts: bool = True) -> None:
    """Only the random id stays, so that other copies of the data can be told to forget it too."""
    connection.execute(delete(listeners).filter_by(id=listener))
    if counts:
        connection.execute(delete(withdrawals).filter_by(study=study, listener=listener))
        connection.execute(insert(withdrawals), {"study": study, "listener": listener})
