"""Launch the web app. A Hugging Face Space says in the environment where it is to listen."""

import os

from webapp.server import serve

if __name__ == "__main__":
    serve(os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"))
