"""Durability, erasure and access, on SQLite and on PostgreSQL."""

import io
import json
import re
import resource
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, select, text

from core.errors import InputError
from tests.study_support import KEY, Listener, bearer, study_server
from webapp.study import bridge, researcher_routes, tables
from webapp.study.analysis.export import take_ratings_csv
from webapp.study.analysis.results import load_results
from webapp.study.store import Store

pytest_plugins = ["tests.study_support"]


def everything(site):
    rows = site.store.database.rows
    return {t.name: sorted(map(repr, rows(select(t)))) for t in tables.metadata.sorted_tables}


def holding(folder, trace):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if trace.encode() in path.read_bytes()]


def database_folder(site):
    database = site.store.database
    if database.is_sqlite:
        return Path(database.engine.url.database).parent
    with database.engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        where = "SELECT current_setting('data_directory'), pg_relation_filepath('answers')"
        return Path(*connection.exec_driver_sql(where).one()).parent


def test_the_migrations_make_the_tables_and_a_newer_database_is_refused(site):
    with site.store.database.writing() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Ritornello"):
        Store(site.store.place)


def test_withdrawal_erases_every_copy_and_nobody_elses(site, bucket):
    study = site.launch(comments=True)
    stays = site.listener().go_to_trial(3, comment="kept remark")
    leaves = site.listener(prolific_pid="pid-of-leaver").finish(comment="private remark")
    traces = ("private remark", "pid-of-leaver", leaves.token)
    assert all(holding(folder, t) for t in traces for folder in (bucket, database_folder(site)))

    assert [leaves.send("DELETE", "run/state").status_code for _ in "ab"] == [200, 200]
    for folder in (bucket, database_folder(site)):
        assert [holding(folder, trace) for trace in traces] == [[], [], []]
        assert holding(folder, "kept remark")
    site.wipe()
    assert leaves.send("GET", "run/state").status_code == 404
    assert stays.send("GET", "run/state").json()["trial"] == 3
    results = load_results(site.store, study)
    assert (len(results.participants), len(results.withdrawn)) == (1, 1)


def test_the_planners_statistics_keep_no_copy_of_a_listener(postgres_site):
    postgres_site.launch()
    leaves = postgres_site.listener(prolific_pid="leaver", prolific_session="their-session")
    postgres_site.listener(prolific_pid="stayer", prolific_session="another")
    with postgres_site.store.database.writing() as connection:
        connection.exec_driver_sql("ANALYZE listeners")  # as the server does unasked
    leaves.send("DELETE", "run/state").raise_for_status()
    query = text("SELECT s::text FROM pg_stats s WHERE schemaname = current_schema()")
    kept = str(postgres_site.store.database.rows(query))
    assert "under_way" in kept
    assert [trace for trace in ("leaver", "their-session", leaves.token) if trace in kept] == []


def test_a_wiped_space_comes_back_from_its_bucket(site, bucket, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/ritornello")
    site.store.set_open(site.launch("closed"), False)
    site.store.delete(site.launch("deleted"))
    site.launch(comments=True, attention_checks=1)
    site.listener().finish(comment="Très bon")
    listener = site.listener(prolific_pid="5f0c1").go_to_trial(5)
    bridge.rate_take("visitor", "take", 4, {"seed": 1})
    (next(bucket.rglob("answers")) / "99.json.partial").write_text("{")  # cut short by a crash
    before = everything(site)

    site.wipe()
    assert everything(site) == before
    assert [study.name for study in site.store.studies()] == ["trial", "closed"]
    assert listener.send("GET", f"run/sounds/{listener.run['step']}/0").is_success
    assert listener.finish().run["over"]


def test_a_later_bucket_gets_everything_and_an_old_database_revives_nothing(
    sqlite_site, tmp_path, monkeypatch
):
    site = sqlite_site
    site.launch()
    site.launch("deleted")
    site.listener().go_to_trial(2)
    leaves, old = site.listener().go_to_trial(2), str(site.store.place.url)
    (tmp_path / "bucket").mkdir()
    monkeypatch.setenv("RITORNELLO_BUCKET", str(tmp_path / "bucket"))
    before = everything(site)
    site.wipe()
    assert everything(site) == before

    leaves.send("DELETE", "run/state")
    site.store.delete(site.store.study("deleted"))
    after = everything(site)
    monkeypatch.setenv("RITORNELLO_DATABASE", old)
    site.restart()
    assert everything(site) == after
    assert holding(tmp_path, leaves.token) == []


def test_on_a_space_a_study_will_not_open_without_a_bucket(sqlite_site, monkeypatch, tmp_path):
    sqlite_site.launch()
    monkeypatch.setenv("SPACE_ID", "someone/ritornello")
    assert "need a mounted bucket" in sqlite_site.client.get("/study/trial/opening").text
    monkeypatch.setenv("RITORNELLO_BUCKET", str(tmp_path / "absent"))
    with pytest.raises(OSError, match="is it mounted"):
        sqlite_site.launch("other")


def test_an_answer_is_not_acknowledged_until_the_bucket_has_it(site, bucket):
    study = site.launch()
    listener, away = site.listener().go_to_trial(), bucket.with_name("away")
    shutil.move(bucket, away)
    assert listener.answer().status_code == 503
    shutil.move(away, bucket)
    assert load_results(site.store, study).ratings.empty
    assert listener.answer().json()["trial"] == 2


def test_what_the_database_refused_is_not_doubled_in_the_bucket_by_a_retry(site, bucket):
    def fail(connection):
        raise OSError("the disk is full")

    site.launch()
    listener, engine = Listener(site.client), site.store.database.engine
    event.listen(engine, "commit", fail)
    assert listener.enrol(prolific_pid="5f0c1").status_code == 503
    with pytest.raises(OSError, match="disk is full"):
        site.launch("other")
    event.remove(engine, "commit", fail)
    engine.dispose()

    site.launch("other")
    listener.enrol(prolific_pid="5f0c1")
    listener.go_to_trial(2)
    site.wipe()
    assert listener.send("GET", "run/state").json()["trial"] == 2
    assert len(site.store.studies()) == 2


def test_a_database_that_is_down_is_reported_and_the_retry_is_saved_once(postgres_site, postgres):
    study = postgres_site.launch()
    listener = postgres_site.listener().go_to_trial(2)
    postgres.stop()
    try:
        assert listener.answer().status_code == 503
        with pytest.raises(InputError, match="not available"):
            bridge.rate_take("visitor", "take", 3, {})
    finally:
        postgres.start()
    assert listener.answer().json()["trial"] == 3
    assert list(load_results(postgres_site.store, study).ratings.trial) == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_the_server_alone_survives_a_full_disk_and_a_kill_and_logs_no_address(sqlite_site):
    study = sqlite_site.launch()
    with study_server("-X", "importtime") as (server, origin, said):
        listener = Listener(httpx.Client(base_url=origin, trust_env=False))
        listener.enrol()
        listener.go_to_trial(2)
        _, most = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, most))
        assert listener.answer().status_code == 503
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (most, most))
        assert listener.answer().json()["trial"] == 3
        server.kill()
        log = server.stdout.read()
    assert "Storage failed" in log
    assert "127.0.0.1" not in log.replace(origin, "")
    assert not re.search(r"\b(torch|gradio)\b", said + log)
    assert "sqlalchemy" in said
    assert list(load_results(sqlite_site.store, study).ratings.trial) == [1, 2]
    assert holding(database_folder(sqlite_site), "127.0.0.1") == []


def test_every_researchers_route_needs_the_key_and_there_is_no_default(sqlite_site, monkeypatch):
    study = sqlite_site.launch()
    token = sqlite_site.listener().token

    def statuses(headers):
        return {
            sqlite_site.client.request(
                method, "/study/_researcher" + route.path.format(name="trial"), headers=headers
            ).status_code
            for route in researcher_routes.KEYED
            for method in route.methods
        }

    for headers in ({}, *map(bearer, ("", "wrong", KEY[:-1], token, study.preview))):
        assert statuses(headers) == {403}
    listed = sqlite_site.client.get("/study/_researcher/studies", headers=bearer(KEY))
    assert listed.json()["studies"][0]["under_way"] == 1
    for key in ("", "short"):
        monkeypatch.setenv("RITORNELLO_STUDY_KEY", key)
        assert statuses(bearer(key)) == {403}


def test_the_researcher_exports_over_http(sqlite_site):
    sqlite_site.launch(comments=True)
    sqlite_site.listener().go_to_trial(2, comment="<script>alert(1)</script>")
    path = "/study/_researcher/studies/trial/report.zip"
    archive = ZipFile(io.BytesIO(sqlite_site.client.get(path, headers=bearer(KEY)).content))
    assert json.loads(archive.read("design.json"))["format"] == 1
    assert len(archive.read("ratings.csv").splitlines()) == 2
    assert b"&lt;script&gt;alert(1)" in archive.read("report.html")
    assert b"<script" not in archive.read("report.html")


@pytest.mark.parametrize(
    ("system", "file", "cause"),
    [
        ({"folder": "../b"}, "a/x.mid", "plain name"),
        ({"model": "weights/own.safetensors"}, "a/x.mid", "no model called"),
        ({"folder": "b"}, "../x.mid", "straight into"),
    ],
)
def test_an_uploaded_design_stays_in_its_own_folder(sqlite_site, system, file, cause):
    design = {"styles": ["sad"], "systems": [{"name": "a", "folder": "a"}, {"name": "b"} | system]}
    files = [("design", ("design", json.dumps(design))), ("files", (file, b"notes"))]
    path = "/study/_researcher/studies/new"
    assert cause in sqlite_site.client.post(path, files=files, headers=bearer(KEY)).json()["error"]


def test_a_takes_rating_replaces_the_last_and_keeps_no_visitors_id(site):
    for visitor, take, rating in [
        ("ann", 1, 2),
        ("ann", 1, 5),
        ("bo", 1, 3),
        ("bo", 2, 1),
        ("bo", 2, None),
    ]:
        bridge.rate_take(f"cookie-{visitor}", str(take), rating, {"style": "sad"})
    exported = take_ratings_csv(site.store).decode()
    assert [line.split(",")[3] for line in exported.splitlines()] == ["rating", "5", "3"]
    assert "cookie" not in exported
    with pytest.raises(InputError, match="from 1 to 5"):
        bridge.rate_take("ann", "1", 6, {})
