"""A server for studies alone. It loads neither a model nor Gradio."""

import socket

import uvicorn
from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from core.errors import InputError
from webapp.study.app import study_app
from webapp.study.store import open_store


def serve(host: str, port: int) -> None:
    store = open_store()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}; try another --port") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    origin = f"http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}"
    lines = [f"The researcher's page is at {origin}/study/ (Ctrl+C stops it)"]
    lines += [f"{study.name}: {origin}{study.path}" for study in store.studies()]
    home = RedirectResponse("study/")
    app = Starlette(routes=[Route("/", home), Route("/study", home), Mount("/study", study_app())])
    print("\n".join(lines), flush=True)
    # An access log would hold listeners' addresses.
    config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none")
    uvicorn.Server(config).run([listening])
