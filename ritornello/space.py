"""Stage a folder that is a complete Hugging Face Space, and upload it."""

import shutil
from importlib import metadata
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from core.errors import InputError

ROOT = Path(__file__).parents[1]
FOLDERS = ("assets", "core", "ritornello", "soundfonts", "train", "webapp")
PYTHON, TORCH, SPACES = "3.12.12", "2.11.0", "0.51.3"
"""ZeroGPU lists only a few versions of the first two."""
LEFT_TO_THE_BUILD = ("pydantic", "pydantic-core")
"""A Space is built with Gradio's extra for MCP, which needs older ones."""

app = typer.Typer()


@app.command()
def space(
    out: Annotated[Path | None, Option(help="A new folder, to stage it in.")] = None,
    upload: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="The Space to upload to.")
    ] = None,
    zero_gpu: Annotated[bool, Option("--zero-gpu", help="A new Space gets ZeroGPU.")] = False,
    public: Annotated[bool, Option("--public", help="A new Space is public.")] = False,
) -> None:
    """Make a Hugging Face Space of the app."""
    if not (out or upload):
        raise InputError("give --out, --upload or both")
    with TemporaryDirectory() as scratch:
        stage(folder := out or Path(scratch))
        print(_upload(folder, upload, zero_gpu, public) if upload else folder)


def stage(folder: Path) -> None:
    if any(folder.resolve().is_relative_to(ROOT / name) for name in FOLDERS):
        raise InputError(f"{folder}: it lies inside Ritornello's own files; choose another")
    texts = {
        name: (ROOT / f"assets/space/{name}.txt").read_text("utf-8")
        for name in ("app.py", "README.md")
    }
    header = {"gradio": metadata.version("gradio"), "python": PYTHON}
    texts |= {
        "README.md": Template(texts["README.md"]).substitute(header),
        "LICENSE": metadata.distribution("ritornello").read_text("licenses/LICENSE") or "",
        "packages.txt": "libfluidsynth3\n",
        "requirements.txt": "".join(f"{name}=={pin}\n" for name, pin in sorted(_pins().items())),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: it is not empty, and all of it would be uploaded")
        for name in FOLDERS:
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*")
            )
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from error


def _pins() -> dict[str, str]:
    """The versions that are installed here, of all that the app needs. Torch chooses its own."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    pins, waiting = {"torch": TORCH, "spaces": SPACES}, [Requirement("ritornello")]
    linux = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    for wanted in waiting:
        for needed in map(Requirement, metadata.requires(wanted.name) or ()):
            name, extras = canonicalize_name(needed.name), ("", *wanted.extras)
            places = [({"extra": extra}, linux | {"extra": extra}) for extra in extras]
            applies = any(not needed.marker or all(map(needed.marker.evaluate, p)) for p in places)
            if applies and name not in pins:
                pins[name] = metadata.version(name)
                waiting.append(needed)
    return {name: pin for name, pin in pins.items() if name not in LEFT_TO_THE_BUILD}


def _upload(folder: Path, name: str, zero_gpu: bool, public: bool) -> str:
    """With the login that `hf auth login` or HF_TOKEN gives."""
    from huggingface_hub import HfApi, SpaceHardware

    api, hardware = HfApi(), SpaceHardware.ZERO_A10G if zero_gpu else None
    try:
        url = api.create_repo(
            name,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=hardware,
            private=not public,
            exist_ok=True,
        )
        stale = [f"{name}/*" for name in FOLDERS]
        api.upload_folder(
            repo_id=url.repo_id, repo_type="space", folder_path=folder, delete_patterns=stale
        )
    except Exception as error:  # the client's own errors, and those of its HTTP library
        raise InputError(f"{name}: the upload failed: {' '.join(str(error).split())}") from error
    return str(url)
