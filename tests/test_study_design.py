"""Designs, stimuli and the commands."""

import io
import json
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pyloudnorm import Meter

import ritornello
from core.errors import InputError
from ritornello.cli import main
from tests.study_support import KEY
from train.tvar import Family
from webapp.study import bridge
from webapp.study.build import build
from webapp.study.ethics import ethics_pack
from webapp.study.material import EXAMPLE_THEMES, choose_groups
from webapp.study.reading import TEMPLATES, checked, parse_design, template_text
from webapp.study.sound import to_mp3, tones

pytest_plugins = ["tests.study_support"]
FOLDERS = [{"name": name, "folder": name} for name in ("ours", "theirs")]


def record(path, seconds=3, rate=22_050, level=0.1, silence=0):
    path.parent.mkdir(exist_ok=True)
    sound = level * np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * 330 / rate)
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        file.title = f"made by {path.parent.name}"
        file.write(np.pad(sound, silence * rate))


@pytest.fixture
def command(monkeypatch, capsys, sqlite_site):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ritornello", "study", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    return run


def test_the_templates_are_the_papers_studies():
    emotion, composer, variation = (checked({"template": name}) for name in TEMPLATES)
    assert [len(d.styles) * len(d.systems) for d in (emotion, composer)] == [12, 24]
    scales = [(question.name, question.points) for question in composer.questions]
    assert scales == [("humanness", 5), ("richness", 5), ("overall", 5)]
    assert variation.names == ["human", "vatr", "mutr", "fatr", "vama"]
    assert (variation.groups, variation.groups_each, variation.seconds) == (30, 3, 30)
    assert [question.points for question in variation.questions] == [7] * 7
    assert [len(hypothesis.contrasts) for hypothesis in variation.hypotheses] == [6, 3]
    assert (len(variation.background), variation.closing[0].name) == (4, "usefulness")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("secnds: 20", "secnds: there is no such field here; did you mean seconds?"),
        ("seconds: long", "seconds: it should be a valid number"),
        ("seed: 1\nseed: 2", "seed: it is given twice"),
        ("questions: [{name: a, text: b, points: 30}]", "questions[1].points: it should be less"),
        ("questions: [{name: a}]", "questions[1].text: it is missing"),
        ("systems: [sctg, sulun, sctg]", "systems: the name sctg is already in use"),
        ("systems: [sctg, {name: b}]", "systems[2]: give either `model` or `folder`"),
        ("hypotheses: ['overall: sctg > ours']", "hypotheses[1]: ours is none of sctg, sulun"),
        ("hypotheses: [overall]", "hypotheses[1]: write it like"),
        ("title: Music: a study", "line 2: mapping values are not allowed"),
        ("closing: [{name: a, text: Good, as music}]", "line 2: 'as music' has no value; put text"),
        ("consent:\n- I agree: freely", "consent[1]: it should be text; if it has a colon"),
        ("prolific:\n\xa0finished: A1", "\xa0finished: it has a no-break space"),
        ("---", "line 2: expected a single document in the stream, but found another"),
        ("systems: [a, b]", "hypotheses[1]: sctg is none of a, b; these are the template's"),
        ("format: 2", "format: this release reads format 1"),
        ("title:\n" + "- " * 5000, "the design is nested too deeply"),
        ("#" * 300_000, "the design is too large"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_design_is_refused_by_its_field(text, message):
    with pytest.raises(InputError) as refusal:
        parse_design(f"template: emotion\n{text}".encode())
    assert str(refusal.value).startswith(message)


def test_a_design_reads_the_same_however_it_is_saved():
    text = template_text("variation").replace("Themes and", "Thèmes and")
    as_json = json.dumps(yaml.safe_load(text), indent="\t")
    saved = [
        form.replace("\n", ending).encode(encoding)
        for form in (text, as_json)
        for ending, encoding in [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
    ]
    (design,) = set(map(parse_design, saved))
    assert parse_design(design.model_dump_json().encode()) == design
    own = b"template: emotion\nprolific: {finished: 0123}\nbackground:\n"
    own += b"- {name: plays, text: Do you play, kind: choice, options: [Yes, No]}"
    assert parse_design(own).prolific.finished == "0123"
    assert parse_design(own).background[0].options == ("Yes", "No")
    merged = b"template: emotion\nclosing: [&a {name: a, text: b, points: 7}, {<<: *a, name: c}]"
    assert [(q.name, q.points) for q in parse_design(merged).closing] == [("a", 7), ("c", 7)]
    assert parse_design(b'{"template": "emotion", "prolific": {"finished": null}}').title


@given(st.integers(0, 2500), st.integers(0, 40), st.text("[]{}:,-&*!?|>'\"\n\t \0é9", max_size=6))
def test_a_damaged_design_opens_or_is_refused_in_one_line(start, cut, inserted):
    text = template_text("variation")
    try:
        outcome = parse_design((text[:start] + inserted + text[start + cut :]).encode()).title
    except InputError as refusal:
        outcome = str(refusal).replace(inserted or "\0", "")
    assert len(outcome.splitlines()) == 1


def test_files_are_matched_by_name_and_chosen_by_the_seed(tmp_path):
    for name in ("Thème", *"bcdefg"):
        record(tmp_path / f"ours/{name}.wav", 0.1)
        record(tmp_path / f"theirs/{unicodedata.normalize('NFD', name).upper()}.FLAC", 0.1)
    (tmp_path / "ours/._b.wav").write_text("a Mac's note")
    (tmp_path / "ours/notes.txt").write_text("not music")

    def chosen(**fields):
        return choose_groups(checked({"systems": FOLDERS} | fields), tmp_path, None)

    assert len(chosen()) == 7
    assert chosen(groups=3, seed=1) == chosen(groups=3, seed=1) != chosen(groups=3, seed=2)
    record(tmp_path / "theirs/extra.wav", 0.1)
    with pytest.raises(InputError, match="the folder of ours has no file named extra"):
        chosen()


def test_stimuli_have_one_length_size_and_loudness_and_no_tags(synth, tmp_path):
    record(tmp_path / "theirs/tune.wav", level=0.9, silence=2)
    record(tmp_path / "third/tune.flac", seconds=2.6, rate=48_000, level=0.003)
    record(tmp_path / "ours/tune.wav")  # the notes beside it are used instead
    (tmp_path / "ours/tune.abc").write_bytes((EXAMPLE_THEMES / "ode-to-joy.abc").read_bytes())
    systems = [*FOLDERS, {"name": "third", "folder": "third"}]
    content, mp3s = build(checked({"systems": systems, "seconds": 4, "practice": False}), tmp_path)

    pieces = content.groups[0].pieces
    assert pieces["ours"].origin == "ours/tune.abc"
    files = [mp3s[sound.digest] for sound in pieces.values()]
    assert len(set(map(len, files))) == 1
    for mp3 in files:
        samples, rate = soundfile.read(io.BytesIO(mp3))
        assert (rate, len(samples) / rate) == (44_100, pytest.approx(2.6, abs=0.02))
        assert Meter(rate).integrated_loudness(samples) == pytest.approx(-23, abs=0.5)
        assert abs(samples[: rate // 10]).max() > 0.01
        assert not any(tag in mp3[:200] + mp3[-128:] for tag in (b"ID3", b"TAG", b"made by"))


def test_a_piece_that_is_too_short_or_silent_is_named(synth, tmp_path):
    record(tmp_path / "ours/tune.wav", 6)
    record(tmp_path / "theirs/tune.wav", 1)
    design = checked({"systems": FOLDERS, "seconds": 4, "practice": False})
    assert "theirs/tune.wav lasts 1 s" in build(design, tmp_path)[0].remarks[0]
    record(tmp_path / "theirs/tune.wav", level=0)
    with pytest.raises(InputError, match=r"theirs/tune\.wav: it is silent"):
        build(design, tmp_path)


def test_the_researcher_is_told_once_what_was_guessed_in_reading_their_files(synth, tmp_path):
    for folder in ("ours", "theirs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "tune.abc").write_text("X:1\nM:4/4\nL:1/4\nK:C\nCDEF|GABc|")
    content, _ = build(checked({"systems": FOLDERS, "seconds": 1, "practice": False}), tmp_path)
    (remark,) = content.remarks
    assert remark.startswith("ours/tune.abc and 1 more: The file gives no tempo")


def test_the_quietest_tone_differs_between_headphones_and_a_loudspeaker():
    thirds = np.array(np.split(soundfile.read(io.BytesIO(to_mp3(tones("aqn", -23))))[0], 3))
    in_one_ear, mixed = thirds[..., 0].std(1), thirds.mean(2).std(1)
    assert in_one_ear / in_one_ear[2] == pytest.approx([1, 0.5, 1], abs=0.02)
    assert mixed[0] < mixed[1] / 20


def test_the_ethics_pack_has_every_screen_and_says_what_is_kept(sqlite_site):
    fields = checked({"template": "variation"}).model_dump(include={"background", "questions"})
    study = sqlite_site.launch(
        themes="themes", headphones=True, attention_checks=1, practice=True, examples=1, **fields
    )
    pack = ethics_pack(study, sqlite_site.store.place)
    listener = sqlite_site.listener()
    screens = [*listener.responses[0].json()["screens"].values()]
    screens += [response.json()["screen"] for response in listener.finish().responses[1:]]
    for screen in screens:
        assert f"<h2>{screen['title']}</h2>" in pack
    for part in (
        "A new theme",
        "To show that you are reading",
        "How old",
        "SQLite",
        study.kept_until,
    ):
        assert part in pack


def test_from_a_template_to_a_report_by_commands(synth, command, tmp_path):
    design, out = tmp_path / "design.yaml", tmp_path / "out"
    design.write_text("template: emotion\nseconds: 1\nstyles: [sad, calm]\npractice: no")
    _, said, _ = command("create", "moods", "--design", design, "--add", "studio", "--ask-emotion")
    assert "2 groups of sctg, sulun, cp-transformer, studio; 8 trials" in said
    assert "no pilot yet" in command("report", "moods", "--out", out, "--pilot")[2]
    assert "3 simulated listeners" in command("pilot", "moods", "--listeners", 3, "--effect", 0)[1]
    assert command("report", "moods", "--out", out, "--pilot", "--audio")[0] == 0
    assert len((out / "ratings.csv").read_text().splitlines()) == 1 + 3 * 8 * 3
    assert len(list(out.glob("*.mp3"))) == 9
    assert command("ethics", "moods", "--out", out)[0] == 0
    assert "Which emotion did you hear?" in (out / "ethics.html").read_text()
    command("close", "moods")
    assert command("list")[1].startswith("moods: closed; 0 finished")
    command("delete", "moods", "--yes")
    assert command("list")[1] == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("create x", "either --template or --design"),
        ("create x --template emotoin", "did you mean emotion"),
        ("create a/b --template emotion", "cannot name a study"),
        ("create x --template emotion --add nobody", "systems: there is no model called 'nobody'"),
        ("create x --design absent.yaml", "absent.yaml: cannot open it"),
        ("pilot x --listeners 3", "no study called 'x'"),
    ],
)
def test_bad_input_exits_2_with_one_line(synth, command, arguments, cause):
    status, _, error = command(*arguments.split())
    assert (status, error.count("\n"), cause in error) == (2, 1, True)


def test_starred_takes_become_a_study_and_a_shared_host_asks_for_the_key(synth, sqlite_site):
    piece = ritornello.read(Path(EXAMPLE_THEMES, "ode-to-joy.abc")).piece
    takes = [("<Sad> take", piece.excerpt(bar, bar + 1)) for bar in (0, 1)]
    with pytest.raises(InputError, match="not the researcher's key"):
        bridge.study_from_takes(takes, shared=True)
    with pytest.raises(InputError, match="2 to 24 takes"):
        bridge.study_from_takes(takes[:1], shared=False)
    name, path = bridge.study_from_takes(takes, shared=True, key=KEY)
    assert sqlite_site.client.get(path).is_success
    assert sqlite_site.listener(name).finish().run["trials"] == 2
    assert sqlite_site.store.study(name).design.names == ["1 Sad take", "2 Sad take"]


def test_peoples_variations_come_from_both_data_sets_and_from_many_songs(monkeypatch):
    long = ritornello.read(EXAMPLE_THEMES / "evening-song.abc").piece

    def families(data, source):
        labels = [f"{source}-{song}_{part}" for song in range(16) for part in "ABC"]
        return [Family(label, long, [long.excerpt(0, 2), long]) for label in labels]

    monkeypatch.setattr("train.tvar.held_out_families", families)
    chosen = choose_groups(checked({"template": "variation"}), Path(), Path("data"))
    assert Counter(group.data_set for group in chosen[:30]) == {
        "POP909-TVar": 15,
        "VGMIDI-TVar": 15,
    }
    assert len({group.name[:-2] for group in chosen}) == 32  # two more songs for the examples
    assert all(group.pieces["human"].music is long for group in chosen)


def test_without_data_the_variation_template_uses_our_own_themes_and_systems(synth):
    small = {"template": "variation", "seconds": 1, "groups": 1, "groups_each": 1, "examples": 1}
    content, mp3s = build(checked(small | {"practice": False}))
    (group,) = content.groups
    assert list(group.pieces) == ["studio", "vatr", "mutr", "fatr", "vama"]
    assert group.theme.origin.startswith("themes/")
    assert {sound.digest for sound in content.sounds} == mp3s.keys()
    chosen = choose_groups(checked({"template": "variation"}), Path(), None)
    assert len({group.name for group in chosen}) == 30
    assert sorted(Counter(group.theme.origin for group in chosen).values()) == [7, 7, 8, 8]
