"""Give the database what only the bucket has, and the bucket what only the database has."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from core.errors import InputError
from webapp.study.bucket import Bucket, listener_folder, study_folder
from webapp.study.database import Database
from webapp.study.records import add_answer, add_listener, add_withdrawal
from webapp.study.tables import (
    Kind,
    Outcome,
    answers,
    listeners,
    sounds,
    studies,
    take_ratings,
    withdrawals,
)


def reconcile(database: Database, bucket: Bucket) -> None:
    erased = _deletions(database, bucket)
    known = {id for (id,) in database.rows(select(studies.c.id))}
    kept = {id for id in bucket.names("studies") if bucket.has(f"{study_folder(id)}/study.json")}
    for study in sorted(known | kept):
        with database.writing() as connection:
            if study not in known:
                _restore_study(connection, bucket, study)
            elif study not in kept:
                _copy_study(connection, bucket, study)
            state = bucket.get(f"{study_folder(study)}/study.json")["open"]
            connection.execute(update(studies).filter_by(id=study).values(open=state))
            erased += _withdrawals(connection, bucket, study)
            _listeners(connection, bucket, study)
            erased += _withdrawals(connection, bucket, study)  # a server may be running meanwhile
    with database.writing() as connection:
        _take_ratings(connection, bucket)
    if erased:
        database.scrub()


def _deletions(database: Database, bucket: Bucket) -> int:
    deleted = bucket.names("deleted")
    for study in deleted:
        bucket.erase(study_folder(study))
    with database.writing() as connection:
        return connection.execute(delete(studies).where(studies.c.id.in_(deleted))).rowcount


def _restore_study(connection: Connection, bucket: Bucket, study: str) -> None:
    folder = study_folder(study)
    row = bucket.get(f"{folder}/study.json")
    if connection.scalar(select(studies.c.id).filter_by(name=row["name"])):
        raise InputError(f"{bucket.root / folder}: another study is called {row['name']} too")
    connection.execute(insert(studies), row)
    for digest in bucket.names(f"{folder}/sounds"):
        mp3 = (bucket.root / folder / "sounds" / f"{digest}.mp3").read_bytes()
        connection.execute(insert(sounds), {"study": study, "digest": digest, "mp3": mp3})


def _copy_study(connection: Connection, bucket: Bucket, study: str) -> None:
    for sound in connection.execute(select(sounds).filter_by(study=study)):
        bucket.put(f"{study_folder(study)}/sounds/{sound.digest}.mp3", bytes(sound.mp3))
    row = connection.execute(select(studies).filter_by(id=study)).one()
    bucket.put(f"{study_folder(study)}/study.json", row._asdict())


def _withdrawals(connection: Connection, bucket: Bucket, study: str) -> int:
    """Carry out everywhere those that either side knows of. Returns how many are new here."""
    folder = f"{study_folder(study)}/withdrawn"
    here = set(connection.scalars(select(withdrawals.c.listener).filter_by(study=study)))
    there = bucket.names(folder)
    for listener in here - there:
        bucket.put(f"{folder}/{listener}", b"")
    for listener in there - here:
        add_withdrawal(connection, study, listener)
    for listener in here | there:
        bucket.erase(listener_folder(study, listener))
    return len(there - here)


def _listeners(connection: Connection, bucket: Bucket, study: str) -> None:
    real = (listeners.c.study == study, listeners.c.kind == Kind.REAL)
    here = {row.id: row for row in connection.execute(select(listeners).where(*real))}
    answered: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for row in connection.execute(select(answers).join(listeners).where(*real)):
        answered[row.listener][row.step] = row._asdict()

    for listener in here.keys() | bucket.names(f"{study_folder(study)}/listeners"):
        folder = listener_folder(study, listener)
        if bucket.has(f"{folder}/listener.json"):
            if listener not in here:
                add_listener(connection, bucket.get(f"{folder}/listener.json"))
        elif listener in here:
            row = here[listener]
            start = {"step": 0, "seen": row.consented, "outcome": Outcome.UNDER_WAY}
            bucket.put(f"{folder}/listener.json", row._asdict() | start)
        else:
            continue  # an enrolment that was cut short
        there = set(map(int, bucket.names(f"{folder}/answers")))
        for step in sorted(there - answered[listener].keys()):
            add_answer(connection, bucket.get(f"{folder}/answers/{step}.json"))
        for step in answered[listener].keys() - there:
            bucket.put(f"{folder}/answers/{step}.json", answered[listener][step])


def _take_ratings(connection: Connection, bucket: Bucket) -> None:
    here = {row.id: row for row in connection.execute(select(take_ratings))}
    there = bucket.names("takes")
    for id in there - here.keys():
        connection.execute(insert(take_ratings), bucket.get(f"takes/{id}.json"))
    for id in here.keys() - there:
        bucket.put(f"takes/{id}.json", here[id]._asdict())
