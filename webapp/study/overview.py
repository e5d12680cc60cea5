"""What a researcher sees of each study at a glance."""

from typing import Any

from sqlalchemy import func, select

from webapp.study.screens import minutes
from webapp.study.store import Store
from webapp.study.study import Study
from webapp.study.tables import Kind, Outcome, listeners, withdrawals


def overview(store: Store, study: Study) -> dict[str, Any]:
    which = listeners.c["kind", "outcome"]
    query = select(*which, func.count(), func.sum(listeners.c.step)).filter_by(study=study.id)
    rows = store.database.rows(query.group_by(*which))
    real = {outcome: count for kind, outcome, count, _ in rows if kind == Kind.REAL}
    gone = select(func.count()).select_from(withdrawals).filter_by(study=study.id)
    return {
        "name": study.name,
        "title": study.design.title,
        "open": store.is_open(study),
        "preview": study.preview,
        "minutes": minutes(study.content),
        "kept_until": study.kept_until,
        "remarks": study.content.remarks,
        "under_way": real.get(Outcome.UNDER_WAY, 0),
        "finished": real.get(Outcome.FINISHED, 0) + real.get(Outcome.FAILED_CHECKS, 0),
        "screened_out": real.get(Outcome.SCREENED_OUT, 0),
        "withdrawn": store.database.rows(gone)[0][0],
        "answers": sum(steps for kind, *_, steps in rows if kind == Kind.REAL),
        "simulated": sum(count for kind, _, count, _ in rows if kind == Kind.SIMULATED),
    }
