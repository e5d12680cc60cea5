"""From the workspace to the study database: ratings of takes, and blind studies of them."""

from typing import Annotated

from fastapi import APIRouter, Body

from core.styles import STYLES
from webapp.records import Id, Marks
from webapp.routes import Ids, Who
from webapp.store import theme_of
from webapp.study.bridge import rate_take, study_from_takes

_PRIVATE = {"chords", "melody", "style", "styles", "path", "variations"}
"""Options that may hold the visitor's own words."""
router = APIRouter()


@router.put("/cards/{id}/rating")
def rate(who: Who, id: Id, rating: Annotated[int | None, Body(embed=True)] = None) -> None:
    card = who.workspace.card(id)
    details = card.order.model_dump(exclude=_PRIVATE, exclude_none=True) if card.order else {}
    details |= {"style": card.style if card.style in STYLES else None}
    rate_take(who.workspace.folder.name, id, rating, details | {"facts": card.facts.model_dump()})
    who.workspace.mark({id: Marks(rating=rating)})


@router.post("/studies")
def blind_study(who: Who, ids: Ids, key: Annotated[str, Body()] = "") -> dict[str, str]:
    takes = [
        (", ".join(filter(None, (card.name, card.title, card.what))), theme_of((card, sheet)).piece)
        for card, sheet in who.workspace.entries(ids)
    ]
    return study_from_takes(takes, shared=not who.local, key=key)._asdict()
