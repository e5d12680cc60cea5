"""What a valid study needs, over HTTP, on SQLite and on PostgreSQL."""

import csv
import io
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from core.errors import InputError
from tests.study_support import CODES, SYSTEMS, Listener
from webapp.study import tables
from webapp.study.analysis.export import prolific_csv
from webapp.study.analysis.export import tables as exported
from webapp.study.analysis.findings import analyse
from webapp.study.analysis.results import load_results
from webapp.study.pilot import run_pilot
from webapp.study.store import Store
from webapp.study.study import digest_of
from webapp.study.tables import Kind

pytest_plugins = ["tests.study_support"]


def count(site, table):
    return site.store.database.rows(select(func.count()).select_from(table))[0][0]


def change(site, table, **values):
    with site.store.database.writing() as connection:
        connection.execute(update(table).values(**values))


def heard(site):
    return Counter(group for (group,) in site.store.database.rows(select(tables.slots.c.group)))


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_nothing_is_stored_before_consent_and_its_wording_and_time_are_recorded(site):
    study, listener = site.launch(), Listener(site.client)
    screens = listener.send("GET", "trial/opening").json()["screens"]
    assert screens["consent"]["ticks"][0] == "I am 18 or older."
    assert screens["declined"]["code"] == CODES["no_consent"]
    assert listener.enrol(ticked=screens["consent"]["ticks"][1:]).status_code == 422
    assert listener.send("POST", "run/answers", {"step": 0}).status_code == 404
    assert count(site, tables.listeners) == count(site, tables.answers) == 0

    before = time.time()
    listener.enrol()
    site.launch("other", consent=["Another wording."])
    site.listener("other")
    first, second = site.store.database.rows(select(tables.listeners).order_by("consented"))
    assert first.study == study.id
    assert before <= first.consented <= second.consented
    assert first.consent_version != second.consent_version


def test_a_launched_study_cannot_be_replaced_or_altered_unnoticed(site):
    study = site.launch(hypotheses=["overall: zebra > yak"])
    frozen = json.loads(study.frozen)
    assert study.digest == digest_of(study.frozen.encode())
    assert {"questions", "hypotheses", "exclusions"} <= frozen["design"].keys()
    sound = frozen["groups"][0]["pieces"]["yak"]["digest"]
    assert digest_of(site.store.sound(study, sound)) == sound
    with pytest.raises(InputError, match="already a study called trial"):
        site.launch()

    change(site, tables.sounds, mp3=b"another sound")
    with pytest.raises(InputError, match="altered after its launch"):
        site.store.sound(study, sound)
    change(site, tables.studies, frozen=study.frozen.replace('"than":["yak"]', '"than":["xerus"]'))
    site.restart()
    assert "altered after its launch" in site.client.get("/study/trial/opening").text


def test_nothing_that_reaches_the_browser_names_a_system(site):
    study = site.launch(size=1, themes="themes", practice=True, examples=1, attention_checks=1)
    listener = site.listener()
    listener.send("GET", "trial")
    assert CODES["finished"] not in "".join(response.text for response in listener.responses)
    while not listener.run["over"]:
        step = listener.run["step"]
        for place, _ in enumerate(listener.run["screen"]["players"]):
            assert listener.send("GET", f"run/sounds/{step}/{place}").is_success
        assert listener.send("GET", f"run/sounds/{step + 1}/0").status_code == 422
        listener.answer().raise_for_status()
    seen = " ".join(f"{r.url} {r.headers} {r.text}" for r in listener.responses)
    assert CODES["finished"] in seen
    for secret in (*SYSTEMS, "tune0", *(sound.digest for sound in study.content.sounds)):
        assert secret not in seen


def test_the_sound_that_was_heard_is_the_one_that_is_rated(sqlite_site):
    study = sqlite_site.launch(size=2, trial="ab")
    listener, chosen = sqlite_site.listener().go_to_trial(), []
    while not listener.run["over"]:
        chosen.append(
            digest_of(listener.send("GET", f"run/sounds/{listener.run['step']}/1").content)
        )
        listener.answer(overall="B")
    results = load_results(sqlite_site.store, study)
    assert "(1 = chosen, 0 = not" in rows_of(exported(results, {})["codebook.csv"])[-1]["meaning"]
    ratings = results.ratings
    groups = {group.name: group for group in study.content.groups}
    winners = ratings[ratings.rating == 1]
    assert [groups[row.group].pieces[row.system].digest for row in winners.itertuples()] == chosen
    assert (len(ratings), set(winners.side)) == (12, {"B"})


def test_groups_and_positions_are_balanced_and_the_order_is_stored(site):
    study = site.launch(size=7, groups_each=3, themes="themes")
    with ThreadPoolExecutor(7) as pool:
        listeners = list(pool.map(lambda _: site.listener(), range(14)))
    assert heard(site) == dict.fromkeys(range(7), 6)
    plans = [row.plan for row in site.store.database.rows(select(tables.listeners))]
    trials = [[step for step in plan["steps"] if step[0] == "trial"] for plan in plans]
    places = Counter((s[1], s[2][0], index % 3) for own in trials for index, s in enumerate(own))
    assert (len(places), set(places.values())) == (7 * 3 * 3, {2})

    listeners[0].finish()
    ratings = load_results(site.store, study).ratings
    assert list(ratings.trial) == list(range(1, 10))
    assert list(ratings.system) in [[step[2][0] for step in own] for own in trials]


def test_an_abandoned_slot_is_given_out_again_and_a_finished_one_is_not(site):
    site.launch(size=3, groups_each=1)
    site.listener().finish()
    site.listener().finish()
    taken = set(heard(site))
    site.listener()
    for _ in range(3):
        change(site, tables.listeners, seen=time.time() - 31 * 60)
        site.listener()
    assert heard(site) == {group: 1 if group in taken else 4 for group in range(3)}


def test_a_sound_must_be_played_through_and_the_server_times_it_too(site):
    study = site.launch(size=1)
    listener = site.listener().go_to_trial()
    for spans in ([], [[0, 20]], [[0, 2], [28, 30]], [[0, 16], [0, 16]], [[25, 90]]):
        refusal = listener.send("POST", "run/answers", listener.reply() | {"played": [spans]})
        assert "play this to its end" in refusal.text

    change(site, tables.listeners, seen=time.time() - 31)
    body = listener.reply() | {"played": [[[12, 30], [0, 13]]]}
    assert listener.send("POST", "run/answers", body).is_success
    assert list(load_results(site.store, study).participants.too_fast) == [0]
    listener.answer()  # claims 30 seconds of listening at once
    assert list(load_results(site.store, study).participants.too_fast) == [1]


def test_answers_are_checked_saved_one_at_a_time_and_harmless_to_resend(site):
    study = site.launch()
    listener = site.listener().go_to_trial()
    (question,) = listener.run["screen"]["questions"]
    assert (question["low"], question["high"]) == ("Not at all", "Very much")
    body = listener.reply(overall=4)
    for given in ({}, {"overall": 0}, {"overall": 6}, {"overall": "3"}, {"overall": True}):
        assert listener.send("POST", "run/answers", body | {"given": given}).status_code == 422
    assert listener.send("POST", "run/answers", body | {"step": 9}).status_code == 422

    with ThreadPoolExecutor(4) as pool:
        sent = list(pool.map(lambda _: listener.send("POST", "run/answers", body), range(4)))
    sent.append(listener.send("POST", "run/answers", body | {"given": {"overall": 1}}))
    assert {response.json()["trial"] for response in sent} == {2}
    assert listener.enrol().json()["trial"] == 2
    assert list(load_results(Store(site.store.place), study).ratings.rating) == [4]
    assert count(site, tables.listeners) == 1


def test_a_run_resumes_after_a_restart_and_a_prolific_id_has_only_one(site):
    study = site.launch()
    ids = {"prolific_pid": "5f0c1", "prolific_study": "s1", "prolific_session": "77aa"}
    listener = site.listener(**ids).go_to_trial(3)
    before = listener.run
    site.restart()
    assert listener.send("GET", "run/state").json() == before
    assert site.listener(**ids).run == before
    stranger = Listener(site.client).enrol(prolific_pid="5f0c1")
    assert (stranger.status_code, listener.token in stranger.text) == (409, False)
    (row,) = rows_of(prolific_csv(site.store, study))
    assert row.items() >= ids.items()


def test_a_closed_or_full_study_lets_people_finish_but_not_begin(site):
    study = site.launch(size=1, most_listeners=2)
    listener = site.listener()
    site.store.set_open(study, False)
    assert Listener(site.client).enrol().status_code == 409
    assert listener.finish().run["screen"]["code"] == CODES["finished"]
    site.store.set_open(study, True)
    assert [Listener(site.client).enrol().status_code for _ in "ab"] == [200, 409]


@pytest.mark.parametrize(("wrong", "code"), [(1, "finished"), (2, "screened_out")])
def test_the_headphone_screen_passes_with_five_of_six(sqlite_site, wrong, code):
    study = sqlite_site.launch(size=1, headphones=True)
    listener = sqlite_site.listener()
    listener.answer()
    quiet = dict(
        zip((tone.digest for tone in study.content.tones), (1, 2, 0, 0, 2, 1), strict=True)
    )
    for left in range(6, 0, -1):
        place = quiet[digest_of(listener.send("GET", f"run/sounds/{7 - left}/0").content)]
        listener.answer(quietest=("First", "Second", "Third")[place - (left <= wrong)])
    assert listener.finish().run["screen"]["code"] == CODES[code]


def test_exclusions_are_flags_and_results_come_with_and_without_them(site):
    study = site.launch(attention_checks=2, exclusions={"too_fast": False})
    site.listener().finish()
    site.listener().go_to_trial(4)
    site.listener().finish(overall=5)
    careless = site.listener()
    while not careless.run["over"]:
        careless.answer(attention=careless.reply()["given"].get("attention", 0) % 5 + 1)
    assert careless.run["screen"]["code"] == CODES["failed_checks"]

    results = load_results(site.store, study)
    flags = ["too_fast", "unfinished", "straight_lining", "failed_checks", "excluded"]
    assert results.participants[flags].to_numpy().tolist() == [
        [1, 0, 0, 0, 0],
        [1, 1, 0, 0, 1],
        [1, 0, 1, 0, 1],
        [1, 0, 0, 1, 1],
    ]
    assert (len(results.included), len(results.ratings)) == (12, 39)
    kept, everyone = (analyse(study.design, r) for r in (results.included, results.ratings))
    cell = "yak", "overall"
    assert kept.means["All"][cell].mean <= 2 < everyone.means["All"][cell].mean


def test_the_export_is_long_explained_anonymous_and_safe_to_open(site):
    study = site.launch(size=2, comments=True)
    comments = ["=1+1", "+1", "-1", "@SUM(A1)", "a;=2", 'Très "bon", 主題\nvraiment\0']
    listener = site.listener(prolific_pid="5f0c1").go_to_trial()
    for comment in comments:
        listener.answer(comment=comment).raise_for_status()
    files = exported(load_results(site.store, study), {})

    ratings = rows_of(files["ratings.csv"])
    assert len(ratings) == 6
    assert {"participant", "group", "system", "question", "rating"} <= ratings[0].keys()
    safe = ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "a;'=2", 'Très "bon", 主題\nvraiment']
    assert [row["answer"] for row in rows_of(files["answers.csv"])] == safe
    explained = {(row["file"], row["name"]) for row in rows_of(files["codebook.csv"])}
    assert {("ratings.csv", name) for name in (*ratings[0], "question overall")} <= explained
    assert not any(s.encode() in data for s in ("5f0c1", listener.token) for data in files.values())


def test_previews_and_pilots_are_kept_apart_from_real_data(site, bucket):
    study = site.launch(size=2, groups_each=1)
    site.listener().finish()
    (taken,) = heard(site)
    assert Listener(site.client).enrol(preview="guess").status_code == 422
    assert site.listener(preview=study.preview).finish().run["preview"]
    run_pilot(site.store, study, 7)
    run_pilot(site.store, study, 5)

    real, pilot = load_results(site.store, study), load_results(site.store, study, Kind.SIMULATED)
    assert (len(real.participants), len(list(bucket.rglob("listener.json")))) == (1, 1)
    assert list(pilot.participants.outcome) == ["finished"] * 5
    assert not pilot.participants.excluded.any()
    assert sorted(pilot.ratings.groupby("group").participant.nunique()) == [2, 3]
    assert {row["simulated"] for row in rows_of(exported(pilot, {})["ratings.csv"])} == {"1"}
    site.listener().finish()
    assert list(load_results(site.store, study).ratings.group.unique()) == [
        f"tune{taken}",
        f"tune{1 - taken}",
    ]
