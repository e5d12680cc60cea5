"""Start the web app, with Gradio's unsafe defaults turned off."""

import os
import signal
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from core.errors import InputError
from core.learn.library import styles_folder
from core.limits import MAX_FILE_BYTES
from core.render.samples import shipped_bank
from webapp.host import Host
from webapp.tasks import warm_up
from webapp.worker import Worker


def serve(host: str = "127.0.0.1", port: int | None = None, open_browser: bool = False) -> None:
    # Anything in Gradio's cache can be fetched by URL, and by default every Gradio app on the
    # machine shares one. Ours is private, and goes when the app stops.
    with TemporaryDirectory(prefix="ritornello-") as cache:
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=cache)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # The model and the piano are made ready while this thread loads Gradio.
        worker = Worker(warm_up)
        ThreadPoolExecutor(1).submit(shipped_bank)
        from webapp.endpoints import Endpoints
        from webapp.site import PAGE, site

        here = Host.listening_on(host, styles_folder().parent)
        blocks = Endpoints(here, worker, Path(cache)).blocks()
        try:
            _, url, _ = blocks.launch(
                server_name=host,
                server_port=port,
                app_kwargs=site(here),
                prevent_thread_lock=True,
                quiet=True,
                share=False,
                show_error=False,
                max_file_size=MAX_FILE_BYTES,
                state_session_capacity=100,
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                ssr_mode=False,
                strict_cors=True,
                favicon_path=PAGE / "icon.svg",
            )
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port or 7860}; try another --port"
            ) from error
        print(f"Ritornello is at {url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            webbrowser.open(f"{url}#{here.last_key()}")
        blocks.block_thread()
