"""Start the web app, with Gradio's unsafe defaults turned off."""

import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from core.errors import InputError
from core.limits import MAX_FILE_BYTES

PAGE = Path(__file__).parents[1] / "assets/page"
MAX_QUEUE = 32


def serve(host: str = "127.0.0.1", port: int | None = None, open_browser: bool = False) -> None:
    # Anything in Gradio's cache can be fetched by URL, and by default every Gradio app on the
    # machine shares one. Ours is private, and goes when the app stops.
    with TemporaryDirectory(prefix="ritornello-") as cache:
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=cache)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        import gradio as gr

        from webapp.page import build_page

        page = build_page().queue(max_size=MAX_QUEUE, api_open=False)
        try:
            _, url, _ = page.launch(
                server_name=host,
                server_port=port,
                inbrowser=open_browser,
                prevent_thread_lock=True,
                quiet=True,
                share=False,
                show_error=False,
                max_file_size=MAX_FILE_BYTES,
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                ssr_mode=False,
                strict_cors=True,
                footer_links=[],
                theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"]),
                css_paths=PAGE / "page.css",
                favicon_path=PAGE / "icon.svg",
            )
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port or 7860}; try another --port"
            ) from error
        print(f"Ritornello is at {url} (Ctrl+C stops it)", flush=True)
        Thread(target=_warm_up, daemon=True).start()
        page.block_thread()


def _warm_up() -> None:
    """Load torch and the weights while the visitor is still choosing."""
    import ritornello

    ritornello.compose("calm", bars=1, takes=1)
