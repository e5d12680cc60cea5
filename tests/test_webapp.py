"""The server, over HTTP: its queue, its visitors' storage, and the public endpoints."""

import io
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
import soundfile
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

import ritornello
from core.limits import MAX_QUEUE
from core.render.audio import PIANO
from tests.files import theme_midi
from tests.workspace import ROOT, STUDY_KEY, Visitor

SHORT = {"command": "compose", "style": "calm", "bars": 2, "takes": 1}
LONG = {"command": "compose", "style": "pop", "bars": 512, "takes": 8, "tempo": 200}


def test_gradio_client_composes_and_varies_as_python_does(app, theme_file, tmp_path):
    client = Client(app.url, verbose=False, download_files=tmp_path)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/compose", "/vary"}
    files, facts = client.predict(style="sad", bars=4, takes=2, seed=1, api_name="/compose")
    takes = ritornello.compose("sad", bars=4, takes=2, seed=1)
    assert [Path(file).read_bytes() for file in files] == [take.midi() for take in takes]
    assert (facts[0]["bars"], facts[0]["settings"]["seed"]) == (4, 1)

    options = {"keep": ["melody"], "bars": "1-2", "takes": 1, "seed": 2}
    (file,), _ = client.predict(handle_file(theme_file), **options, format="wav", api_name="/vary")
    assert Path(file).read_bytes() == ritornello.vary(theme_file, **options)[0].audio()
    with pytest.raises(AppError, match="did you mean sad"):
        client.predict(style="sadd", api_name="/compose")


def test_a_client_cannot_make_the_server_read_a_file_or_fetch_one(app, theme_file):
    def vary(theme):
        joined = httpx.post(f"{app.url}/gradio_api/call/v2/vary", json={"theme": theme})
        if joined.is_error:
            return joined.text
        return httpx.get(f"{app.url}/gradio_api/call/vary/{joined.json()['event_id']}").text

    meta = {"meta": {"_type": "gradio.FileData"}}
    assert "upload the theme" in vary({"path": str(theme_file)})
    assert "event: error" in vary({"path": str(theme_file)} | meta)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as mock:
        address = f"http://127.0.0.1:{mock.server_port}/tune.mid"
        assert "fetches nothing" in vary({"path": address} | meta)


def test_gradios_unsafe_defaults_are_off(app):
    config = httpx.get(f"{app.url}/config").json()
    assert config["max_file_size"] == 5_000_000
    off = ("analytics_enabled", "show_error", "run_history", "mcp_server")
    assert not any(config[name] for name in off)
    assert httpx.get(f"{app.url}/monitoring").status_code == 403
    assert httpx.get(f"{app.url}/gradio_api/file={ROOT / 'README.md'}").status_code == 403
    assert httpx.post(f"{app.url}/gradio_api/run/compose", json={"data": []}).status_code == 404


def test_visitors_wait_in_turn_until_the_queue_is_full_and_leaving_stops_the_work(app):
    first, others = Visitor(app), Visitor(app)
    with first.events(first.join(LONG)[0]) as events:
        next(event for event in events if event["msg"] == "process_generating")
        sessions = [others.join(SHORT)[0] for _ in range(MAX_QUEUE)]
        assert others.join(SHORT)[1].status_code == 503
        for place, session in list(enumerate(sessions))[:0:-1]:
            with others.events(session) as waiting:
                assert next(waiting)["rank"] == place
    with others.events(sessions[0]) as events:
        assert [event["msg"] for event in events][-2] == "process_completed"
    assert others.takes(**SHORT)[0]["number"] == 2
    assert first.cards() == []


@pytest.mark.parametrize(
    ("change", "option", "cause"),
    [
        ({"tempo": 5}, "tempo", "from 20 to 400"),
        ({"tempo": "fast"}, "tempo", "the tempo must be a number"),
        ({"takes": 9}, "takes", "from 1 to 8"),
        ({"form": "AAB"}, "form", "3 sections"),
        ({"chords": "H", "key": "Q"}, "key", "not a key"),
        ({"style": None, "path": "calm:0"}, "path", "not a path"),
        ({"model": str(ROOT / "assets/weights/studio.safetensors")}, "model", "no model called"),
        ({"command": "vary"}, None, "choose a theme"),
    ],
)
def test_a_refusal_names_the_option_at_fault(app, change, option, cause):
    refusal, *_ = (
        message for message in Visitor(app).write(**SHORT | change) if "error" in message
    )
    assert refusal["option"] == option
    assert cause in refusal["error"]


def test_visitors_to_a_shared_host_have_nothing_in_common(app):
    (app.home / "styles/owners").mkdir(parents=True)
    (app.home / "styles/owners/piece.mid").write_bytes(theme_midi())
    owner, one, other = Visitor(app), Visitor(app, shared=True), Visitor(app, shared=True)
    assert owner.get("state").json()["ownStyles"] == ["owners"]
    assert one.get("state").json()["ownStyles"] == []
    assert "no style called" in one.write(**SHORT | {"style": "owners"})[-2]["error"]
    assert one.delete("styles", params={"name": "owners"}).status_code == 400
    assert owner.delete("styles", params={"name": "owners"}).is_success

    theme = one.upload(theme_midi())
    assert other.cards() == []
    assert other.get(f"cards/{theme['id']}/view").status_code == 400
    assert other.export([theme], "mid").status_code == 400
    assert "no longer in this workspace" in other.write(theme["id"], command="vary")[0]["error"]
    assert "own machine" in one.put("soundfont?name=a.sf2", content=b"").text

    ids = [take["id"] for take in one.takes(**SHORT | {"takes": 2})]
    assert "researcher's key" in one.post("studies", json={"ids": ids}).text
    assert one.post("studies", json={"ids": ids, "key": STUDY_KEY}).is_success


def test_the_owner_may_choose_a_soundfont(app):
    owner = Visitor(app)
    take = owner.takes(**SHORT)
    plain = owner.export(take, "wav").content
    refusal = owner.put("soundfont?name=notes.sf2", content=bytes(11_000_000))
    assert "not a SoundFont" in refusal.text

    font = bytearray(PIANO.read_bytes())
    samples = font.index(b"smpl") + 8
    font[samples : samples + 6_000_000 : 2] = bytes(3_000_000)  # as if recorded in 8 bits
    assert owner.put("soundfont?name=../Old upright.sf2", content=bytes(font)).is_success
    piano = owner.get("piano")
    about = json.loads(piano.headers["x-samples"])
    assert about["name"] == "Old upright"
    assert soundfile.info(io.BytesIO(piano.content)).duration == pytest.approx(
        sum(about["samples"][-1][2:])
    )
    assert owner.export(take, "wav").content != plain
    owner.delete("soundfont")
    assert owner.export(take, "wav").content == plain
