"""The workspace, in Chromium, against the real server."""

import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import ritornello
from core.models.shipped import STYLE_MODELS, VARIATION_MODELS
from tests.files import MELODY, THEME, abc, meta, metre, midi, notes_of, played, tempo, theme_midi
from tests.workspace import PROXIED, button, downloaded, drag, drop, field, fill, write
from webapp.host import KEY_HEADER, Host

HEARD = "struck.filter(note => note.end > note.time)"


def shown(page):
    """The take on the stage, as its MIDI file is read."""
    return ritornello.read(downloaded(page, "Download MIDI")[1]).piece


def test_a_sad_cue_of_45_seconds_plays_and_its_file_brings_its_settings_back(workspace, new_page):
    page = workspace
    expect(page.get_by_role("radio", name="Sad")).to_be_checked()
    fill(page, seconds=45, key="D minor", seed=3)
    button(page, "Compose").press("Enter")
    expect(button(page, "Star take 4")).to_be_enabled()
    expect(page.locator("#facts")).to_contain_text(
        re.compile("D minor.*0:45.*training music.*Seed3")
    )
    page.keyboard.press("Space")
    page.wait_for_function("loudest > 0.01")
    expect(button(page, "Play take 1")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".tile")).to_have_count(4)

    name, data = downloaded(page, "Download MIDI")
    assert re.fullmatch(r"sad-D-minor-[\d.]+bpm-take-1\.mid", name)
    assert data == ritornello.compose("sad", seconds=45, key="D minor", seed=3)[0].midi()
    other = new_page()
    other.get_by_role("radio", name="Chopin").check()
    drop(other, name, data)
    expect(other.get_by_text("its settings are back")).to_be_visible()
    write(other, "Compose", 4)
    assert downloaded(other, "Download MIDI")[1] == data


def test_a_take_sounds_while_it_is_written_and_stop_drops_what_is_unfinished(workspace):
    page = workspace
    fill(page, bars=512, takes=8, tempo=200)
    button(page, "Compose").click()
    button(page, "Play take 2").click()
    page.wait_for_function("loudest > 0.01")
    expect(button(page, "Star take 2")).to_be_disabled()
    button(page, "Stop").click()
    expect(page.locator(".tile")).to_have_count(0)
    page.wait_for_function("struck.every(note => note.end < audio.currentTime)")
    fill(page, bars=2, takes=1)
    write(page, "Compose", 9)


def test_a_visitor_sees_their_place_and_a_closed_tab_gives_way(new_page):
    *others, page = (new_page() for _ in range(3))
    for other, status in zip(others, ("Writing…", "Next in the queue"), strict=True):
        fill(other, bars=512, takes=8, tempo=200)
        button(other, "Compose").click()
        expect(other.locator("#job-status")).to_have_text(status)
    fill(page, bars=2, takes=1)
    button(page, "Compose").click()
    expect(page.locator("#job-status")).to_have_text("Number 2 in the queue")
    for other in others:
        other.close()
    expect(button(page, "Star take 1")).to_be_enabled()


def test_without_sound_it_says_why_and_still_gives_midi(workspace):
    page, cause = workspace, {"error": "sound needs FluidSynth"}
    page.route("**/workspace/piano?", lambda route: route.fulfill(status=400, json=cause))
    page.reload()
    expect(page.get_by_role("button", name="Compose")).to_be_visible()
    fill(page, bars=2, takes=1)
    write(page, "Compose", 1)
    expect(page.get_by_role("alert")).to_contain_text("Sound needs FluidSynth")
    expect(button(page, "Play take 1")).to_be_disabled()
    assert shown(page).bars == 2


def test_chosen_bars_loop_without_a_gap_and_switching_keeps_the_place(workspace):
    page = workspace
    drop(page, "tune.mid", midi([tempo(400), *played(MELODY)]))
    expect(button(page, "Play theme tune")).to_be_enabled()
    drag(page, "#roll", (0.52, 0.5), (0.7, 0.5))
    expect(page.locator("#range-name")).to_have_text("Bars 5\u20136")
    expect(field(page, "bars")).to_have_value("5-6")
    page.keyboard.press("Space")
    page.wait_for_function("struck.length > 17")
    times, offsets = np.array(page.evaluate(f"{HEARD}.map(n => [n.time, n.offset])")).T
    np.testing.assert_allclose(np.diff(times), 0.15, atol=1e-6)
    assert list(offsets[8:16]) == list(offsets[:8])

    fill(page, tempo=20, takes=2)
    write(page, "Vary", 2)
    expect(page.locator("#facts")).to_contain_text(re.compile("2 bars.*% of notes shared"))
    drag(page, "#roll", (0.6, 0.5))
    expect(page.locator("#clock")).to_contain_text("Bar 2")
    before = page.evaluate("struck.length")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#name")).to_have_text("Take 2")
    page.keyboard.press("t")
    expect(button(page, "Hear the theme")).to_have_attribute("aria-pressed", "true")
    assert page.inner_text("#clock").startswith("Bar 2")
    assert page.evaluate(f"struck.slice(0, {before}).every(n => n.end < audio.currentTime + 0.4)")
    button(page, "Show theme tune").click()
    expect(page.locator("#clock")).to_contain_text("Bar 6", timeout=1000)


def test_four_moods_of_a_jig_loop_and_switch_at_the_next_bar(workspace):
    page = workspace
    button(page, "Examples").click()
    button(page, "Greensleeves").click()
    page.get_by_label("Make").select_option(label="Layers for a game")
    fill(page, bars="1-4", tempo=60)
    write(page, "Vary", 4)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    page.wait_for_function("struck.length")
    begun, before = page.evaluate("[struck[0].time, struck.length]")
    page.keyboard.press("3")
    expect(page.locator("#clock")).to_have_text("At the next bar…")
    page.wait_for_function(f"struck.some(note => note.time > {begun} + 2.999)")
    assert page.evaluate(f"struck.slice(0, {before}).every(n => n.end > n.time)")
    assert page.evaluate(f"struck.some(note => Math.abs(note.time - {begun} - 3) < 1e-4)")
    expect(page.locator("#clock")).to_contain_text("Bar 2")

    page.keyboard.press("Space")
    archive = ZipFile(io.BytesIO(downloaded(page, "Export", "All layers: MIDI and WAV")[1]))
    sounds = [name for name in archive.namelist() if name.endswith(".wav")]
    assert [name.split("-")[2] for name in sounds] == ["calm", "happy", "tense", "sad"]
    assert {soundfile.info(archive.open(name)).duration for name in sounds} == {12}


def test_two_bars_of_the_third_variation_are_redone_by_keyboard_and_engraved(workspace):
    page = workspace
    drop(page, "tune.mid", theme_midi())
    page.get_by_label("Make").select_option("suite")
    page.get_by_label("Style of variation 5").select_option("calm")
    write(page, "Vary", 1)
    whole = notes_of(shown(page))
    page.get_by_label("Go to a section").select_option(label="Variation 3: minor")
    page.locator("#roll").focus()
    for key in ("ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "r"):
        page.keyboard.press(key)
    expect(button(page, "Star take 5")).to_be_enabled()
    expect(page.locator("#stage header")).to_contain_text(re.compile("26-27 redone.*Take 1", re.S))
    changed = set(whole) ^ set(notes_of(shown(page)))
    assert {at // 4 + 1 for at, _, _ in changed} <= {26, 27}
    assert changed

    button(page, "Score").click()
    expect(page.locator("#score .measure")).to_have_count(48)
    score = ElementTree.fromstring(downloaded(page, "Export", "Score (MusicXML)")[1])
    assert len(score.findall("part/measure")) == 48
    assert "Variation 5: calm" in [words.text for words in score.iter("words")]


def test_every_take_is_a_starting_point(workspace):
    page = workspace
    fill(page, bars=4, takes=1)
    field(page, "path")
    drag(page, "#path", (0.2, 0.65), (0.55, 0.65), (0.6, 0.25), (0.99, 0.25))
    expect(field(page, "path")).to_have_value("calm:2,tense:2")
    write(page, "Compose", 1)
    assert [section.name for section in shown(page).sections] == ["calm", "tense"]
    write(page, "More like this", 5)
    button(page, "Add to chain").click()
    write(page, "Variations", 9)
    button(page, "Restyle").click()
    write(page, "Chopin", 13)
    write(page, "Continue it", 17)
    expect(page.locator("#history button")).to_have_text(["Take 2", "Take 6", "Take 10"])
    button(page, "Add to chain").click()
    button(page, "Move Take 14 earlier").click()
    write(page, "Join into one piece", 18)
    links = [(bar, name) for bar, name, _ in shown(page).sections if name.startswith("Take")]
    assert links == [(0, "Take 14"), (12, "Take 2")]

    page.keyboard.press("Control+z")
    expect(page.locator(".tile")).to_have_count(17)
    button(page, "Undo").click()
    expect(page.locator(".tile")).to_have_count(13)
    button(page, "Put it back").click()
    expect(page.locator(".tile")).to_have_count(17)


def test_an_upload_can_be_corrected_and_its_names_stay_text(workspace):
    page, name = workspace, "<img src=x onerror=alert(1)>"
    melody = [meta(0, 3, name.encode()), meta(0, 6, name.encode()), *played(MELODY)]
    drop(page, f"{name}.mid", midi([tempo(96), metre(4, 4)], melody, played(THEME[32:], 1)))
    expect(page.locator("#name")).to_have_text(name)
    button(page, "Score").click()
    expect(page.locator("#score")).to_contain_text(name)
    assert page.locator("main img").count() == 0

    reading = page.locator("#reading")
    with page.expect_response("**/reading?"):
        reading.get_by_label("Track 2").uncheck()
    with page.expect_response("**/reading?"):
        reading.get_by_label("Key").select_option("A minor")
    for label, value in (("Tempo", "60"), ("Metre", "waltz"), ("Metre", "3/4"), ("Pickup", "1")):
        with page.expect_response("**/reading?"):
            reading.get_by_label(label).fill(value)
            reading.get_by_label(label).blur()
        expect(reading.get_by_role("alert")).to_have_count(int(value == "waltz"))
    expect(page.locator("#show-theme")).to_contain_text("11 bars · 3/4 · A minor")
    expect(page.locator("#clock")).to_contain_text("Pickup")
    piece = shown(page)
    assert (piece.qpm, piece.pickup_quarters, len(piece.notes)) == (60, 1, len(MELODY))
    button(page, "Undo").click()
    expect(reading.get_by_label("Pickup")).to_have_value("0")
    expect(button(page, "Vary")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(1)


def test_errors_appear_beside_their_cause_and_keep_the_settings(workspace, tmp_path, theme_file):
    page = workspace
    fill(page, metre="<b>waltz</b>", bars=3)
    page.get_by_text("Length, key and tempo").click()
    button(page, "Compose").click()
    problem = page.locator("details:has([name=metre])").get_by_role("alert")
    expect(problem).to_contain_text("'<b>waltz</b>' is not a metre")
    expect(page.locator("#desk [name=metre]")).to_be_focused()
    expect(field(page, "bars")).to_have_value("3")
    (tmp_path / "song.mid").write_bytes(b"ID3" + bytes(12_000_000))
    page.locator("#theme-file").set_input_files([tmp_path / "song.mid", theme_file])
    problem = page.locator("#theme-panel").get_by_role("alert")
    expect(problem).to_contain_text("song.mid: this is an audio recording")
    expect(page.locator("#name")).to_have_text("tune")


def test_a_takes_file_finds_its_own_theme_though_that_was_removed(workspace, new_page):
    page, files = workspace, []
    for number, name in enumerate(("first", "second"), 1):
        drop(page, f"{name}.mid", theme_midi())
        expect(page.locator("#name")).to_have_text(name)
        fill(page, bars="3-4", takes=1, seed=1)
        write(page, "Vary", number)
        files.append(downloaded(page, "Download MIDI"))
    button(page, "Show theme first").click()
    page.keyboard.press("Backspace")
    expect(page.locator(".tile")).to_have_count(3)
    drop(page, *files[0])
    expect(page.locator("#show-theme b")).to_have_text("first")
    write(page, "Vary", 3)
    assert downloaded(page, "Download MIDI")[1] == files[0][1]
    expect(page.locator("#show-theme b")).to_have_text("first")

    other = new_page()
    drop(other, *files[0])
    expect(other.get_by_text("its theme is not here")).to_be_visible()
    expect(field(other, "bars")).to_have_value("")


def test_a_saved_style_is_learned_again_and_a_forgotten_one_leaves_the_desk(new_page, app):
    page = new_page(extra_http_headers=PROXIED)
    drop(page, "tune.mid", theme_midi())
    page.get_by_label("Make").select_option("layers")
    key = page.evaluate("JSON.parse(localStorage['ritornello-key'])")
    folder = Host(app.home, True).visitor({KEY_HEADER: key}).workspace.home / "styles/mine"
    folder.mkdir(parents=True)
    (folder / "piece.mid").write_bytes(theme_midi())
    page.reload()
    page.get_by_role("checkbox", name="mine").check()
    saved = downloaded(page, "Workspace", "Save to a file")
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Teach it a style").click()
    button(page, "Forget mine").click()
    expect(button(page, "Forget mine")).to_be_hidden()
    button(page, "Close").click()
    fill(page, bars="1-2")
    write(page, "Vary", 4)

    drop(page, *saved)
    expect(page.locator("#lesson-status")).to_contain_text("Learning mine: finding")


KEYBOARD = """
const keyboard = { name: "Keys" };
navigator.requestMIDIAccess = async () => ({ inputs: new Map([[0, keyboard]]) });
window.press = (pitch, timeStamp, velocity) =>
  keyboard.onmidimessage({ data: [0x90, pitch, velocity], timeStamp });
"""


def test_a_theme_is_played_in_or_pasted(new_page):
    page = new_page(KEYBOARD)
    button(page, "Play it in").click()
    expect(page.get_by_text("Listening to Keys")).to_be_visible()
    page.get_by_label("Tempo of the click").fill("60")
    page.get_by_label("Metre of the click").fill("3/4")
    page.evaluate("""() => {
      document.querySelector("#record-dialog form").requestSubmit();
      const zero = performance.now() + 300 + 1000 * audio.outputLatency;
      for (const [beat, pitch] of [[2.02, 55], [2.98, 60], [4.03, 64], [5, 67], [6.01, 72]]) {
        press(pitch, zero + 1000 * beat, 80);
        press(pitch, zero + 1000 * beat + 980, 0);
      }
    }""")
    button(page, "Finish").click()
    expect(page.locator("#name")).to_have_text("Played in")
    assert notes_of(shown(page)) == [(2, 1, 55), (3, 1, 60), (4, 1, 64), (5, 1, 67), (6, 1, 72)]

    button(page, "Put the theme away").click()
    button(page, "Paste ABC").click()
    page.get_by_label("ABC notation").fill(abc("G A B | d3 |", "3/4", "G").decode())
    button(page, "Use it").click()
    expect(page.locator("#show-theme")).to_contain_text("2 bars · 3/4 · G major")


def test_a_lesson_can_be_begun_and_stopped(workspace):
    page = workspace
    button(page, "Teach it a style").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Drop pieces here").click()
    chooser.value.set_files({"name": "one.mid", "mimeType": "audio/midi", "buffer": theme_midi()})
    button(page, "Learn").click()
    expect(page.locator("#lesson-status")).to_contain_text("Learning mine: finding")
    button(page, "Stop learning").click()
    expect(button(page, "Learn")).to_be_enabled()


def test_the_papers_models_are_under_research_options(workspace):
    page = workspace
    expect(field(page, "model").locator("option")).to_have_text(["studio", *STYLE_MODELS])
    fill(page, model="sctg", bars=2, takes=1)
    write(page, "Compose", 1)
    expect(page.locator("#facts")).to_contain_text("Modelsctg")
    drop(page, "tune.mid", theme_midi())
    expect(button(page, "Vary")).to_be_visible()
    for number, model in enumerate(VARIATION_MODELS, 2):
        fill(page, model=model, bars="1-2", takes=1)
        write(page, "Vary", number)
        expect(page.locator("#facts")).to_contain_text(f"Model{model}")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_it_has_no_serious_barrier_and_fits_a_phone(new_page, scheme, width):
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 800})

    def check():
        found = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    place, footer = (page.locator(part).bounding_box() for part in ("#record", "#desk > footer"))
    assert place["y"] + place["height"] <= footer["y"]
    field(page, "path")
    check()
    drop(page, "tune.mid", theme_midi())
    expect(button(page, "Vary")).to_be_visible()
    fill(page, takes=1)
    write(page, "Vary", 1)
    button(page, "Star take 1").click()
    drag(page, "#roll", (0.2, 0.5), (0.4, 0.5))
    check()


def test_nothing_is_lost_and_a_stranger_sees_none_of_it(workspace, new_page, app):
    page = workspace
    drop(page, "tune.mid", theme_midi())
    expect(button(page, "Vary")).to_be_visible()
    fill(page, bars="1-2", takes=3)
    write(page, "Vary", 3)
    button(page, "Rate it 4 of 5").click()
    for number in (1, 3):
        button(page, f"Star take {number}").click()
    expect(button(page, "Only starred (2)")).to_be_visible()
    page.reload()
    expect(field(page, "bars")).to_have_value("1-2")
    before = downloaded(page, "Download MIDI")

    app.stop()
    app.start()
    page.goto(app.url)
    expect(button(page, "Rate it 4 of 5")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#history")).to_have_text("tune")
    assert downloaded(page, "Download MIDI") == before
    names = ZipFile(io.BytesIO(downloaded(page, "Zip starred", "MIDI and MP3")[1])).namelist()
    assert [name[-10:] for name in names] == [
        "take-1.mid",
        "take-1.mp3",
        "take-3.mid",
        "take-3.mp3",
    ]
    button(page, "Blind study").click()
    link = page.get_by_role("link", name="/study/takes-")
    address = link.get_attribute("href")
    assert page.request.get(address).ok
    for name in ("Close", "Blind study"):
        button(page, name).click()
    expect(button(page, "Start another")).to_be_visible()
    expect(link).to_have_attribute("href", address)
    button(page, "Close").click()

    saved = downloaded(page, "Workspace", "Save to a file")
    stranger = new_page(extra_http_headers=PROXIED)
    expect(stranger.locator(".tile")).to_have_count(0)
    drop(stranger, *saved)
    expect(stranger.locator(".tile")).to_have_count(4)
    expect(button(stranger, "Only starred (2)")).to_be_visible()
    assert downloaded(stranger, "Download MIDI") == before
