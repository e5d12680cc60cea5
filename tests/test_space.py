"""Staging and uploading a Hugging Face Space."""

import os
import subprocess
import sys
from unittest.mock import patch

import pytest
import yaml
from huggingface_hub import RepoUrl

from ritornello import InputError
from ritornello.space import space, stage


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    stage(folder := tmp_path_factory.mktemp("space"))
    return folder


def test_the_header_and_the_pins_suit_zerogpu(staged):
    header = yaml.safe_load((staged / "README.md").read_text("utf-8").split("---")[1])
    pins = dict(line.split("==") for line in (staged / "requirements.txt").read_text().split())
    assert (header["sdk"], header["python_version"]) == ("gradio", "3.12.12")
    assert header["sdk_version"] == pins["gradio"]
    assert pins["torch"] == "2.11.0"
    assert {"spaces", "onnxruntime", "psycopg-binary", "mako"} <= pins.keys()
    assert not {"pytest", "muspy", "pydantic", "ritornello"} & pins.keys()
    assert "MIT" in (staged / "LICENSE").read_text()
    assert (staged / header["app_file"]).is_file()


def test_the_staged_folder_composes_by_itself(staged):
    code = "import ritornello, core; ritornello.compose('sad', bars=2); print(core.__file__)"
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    where = subprocess.check_output([sys.executable, "-c", code], cwd=staged, env=settings)
    assert where.decode().startswith(str(staged))


def test_a_folder_that_holds_anything_is_refused(tmp_path):
    (tmp_path / "secret.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        stage(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["secret.txt"]


def test_a_new_space_is_private_and_a_failure_is_one_line(capsys):
    with patch("huggingface_hub.HfApi", autospec=True) as client:
        api = client.return_value
        api.create_repo.return_value = RepoUrl("https://huggingface.co/spaces/me/music")
        space(upload="me/music", zero_gpu=True)
        options = api.create_repo.call_args.kwargs
        assert (options["private"], options["space_hardware"]) == (True, "zero-a10g")
        assert api.upload_folder.call_args.kwargs["repo_id"] == "me/music"
        assert "spaces/me/music" in capsys.readouterr().out
        api.create_repo.side_effect = OSError("401\nlog in")
        with pytest.raises(InputError, match="failed: 401 log in"):
            space(upload="me/music")
