"""Launch the web app."""

from webapp.server import serve

if __name__ == "__main__":
    serve()
