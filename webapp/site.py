"""The routes that come before Gradio's: the page, its files, the workspace and the studies."""

from pathlib import Path
from typing import Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from gradio_client.utils import is_http_url_like, traverse  # type: ignore[import-untyped]
from starlette.routing import Mount, Route

from core.limits import MAX_FILE_BYTES
from webapp import listening, piano
from webapp.host import Host
from webapp.routes import workspace_app
from webapp.study.bridge import study_routes

PAGE = Path(__file__).parents[1] / "assets/page"


class _PageFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Any:
        """After an upgrade, no browser may mix old scripts with new."""
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


async def _page(request: Request) -> FileResponse:
    return FileResponse(PAGE / "index.html", headers={"cache-control": "no-cache"})


async def _refuse_addresses(request: Request) -> None:
    """Gradio would download a file that a client names by its address."""

    def is_address(value: Any) -> bool:
        return isinstance(value, dict) and is_http_url_like(value.get("path"))

    def refuse(value: Any) -> None:
        raise HTTPException(400, "a theme has to be uploaded: the server fetches nothing")

    if request.method == "POST" and not request.url.path.endswith("/upload"):
        try:
            traverse(await request.json(), refuse, is_address)
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, "the request is not JSON") from error


def site(host: Host) -> dict[str, Any]:
    """Arguments for Gradio's FastAPI app."""
    return {
        "routes": [
            Route("/", _page),
            Mount("/page", _PageFiles(directory=PAGE)),
            Mount("/workspace", workspace_app(host, listening.router, piano.router)),
            *study_routes(),
        ],
        "max_body_size": 2 * MAX_FILE_BYTES,
        "dependencies": [Depends(_refuse_addresses)],
    }
