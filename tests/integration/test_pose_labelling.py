"""`velox pose label`: its page in a real browser, its server, and the project that it writes."""

import os
import shutil
import signal
import socket
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest
import requests
from playwright.sync_api import expect

from benchmarks.pose_label import CHROMIUM, labelling, mark_frame, new_page, on_screen, reference_points
from velox_assets.demo.walks import write_walk
from velox_assets.errors import VeloxError
from velox_assets.labelling.hints import Hints
from velox_assets.labelling.picking import add_frames
from velox_assets.labelling.project import Marks, Project, open_project
from velox_assets.labelling.server import LabellingServer
from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.keypoints import read_labelled_images
from velox_ml.detection.horses import Box
from velox_ml.pose.keypoints import Keypoints
from velox_ml.pose.labelling import choose_varied, consider
from velox_ml.pose.model import TrainingBudget
from velox_ml.pose.skeleton import POINTS

FRAMES = 14


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for seed, name in enumerate(("12", "13", "<b>14")):
        write_walk(folder / f"{name}.mp4", trace=0.0, backdrop=0, seed=seed, keypoints="exact")
    return folder


@pytest.fixture(scope="module")
def picked(clips, tmp_path_factory):
    with open_project(tmp_path_factory.mktemp("picked")) as project:
        add_frames(project, sorted(clips.glob("*.mp4")), FRAMES)
    return project.folder


@pytest.fixture
def folder(picked, tmp_path):
    return shutil.copytree(picked, tmp_path / "project")


@pytest.fixture(scope="module")
def page():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on the PATH")
    with new_page() as page:
        yield page


@contextmanager
def serving(project, hints=None):
    with LabellingServer(project, hints) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server.url
        finally:
            server.shutdown()
            thread.join()


def saved(page, folder, index=0):
    expect(page.locator("#saved")).to_have_text("Saved")
    return Project(folder).frames[index].marks


def as_marks(points):
    return Marks(points=tuple(map(tuple, points.tolist())))


def test_frames_marked_in_the_browser_make_a_project_that_trains(clips, folder, page, tmp_path):
    env = {**os.environ, "VELOX_HOME": str(tmp_path / "empty")}
    frames, asked = Project(folder).frames, []
    page.on("request", lambda request: asked.append(request.url))
    with labelling([clips, "--out", folder], env) as (process, first_url):
        page.goto(first_url)
        for index in range(2):
            mark_frame(page, index, reference_points(clips, frames[index]))
        expect(page.locator("#picture")).to_have_attribute("data-frame", "2")
        page.mouse.click(*on_screen(page, reference_points(clips, frames[2])[0]))
        saved(page, folder)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0

    with labelling([clips, "--out", folder, "--no-hints"], env) as (process, url):
        page.goto(url)
        expect(page.locator("#place")).to_have_text(f"Frame 3 of {FRAMES}, from {frames[2].clip}")
        expect(page.locator("#asked")).to_have_attribute("data-point", "poll")
        page.click("#points button >> nth=0")
        for index in range(2, 10):
            mark_frame(page, index, reference_points(clips, frames[index]))
        page.click("#finish")
        expect(page.locator("#command")).to_have_text(f"velox pose train {folder}")
        page.click("#stop")
        assert process.wait(120) == 0

    assert all(address.startswith((first_url, url)) for address in asked)
    assert not (tmp_path / "empty" / "postgres").exists()
    for frame in frames[:10]:
        table = folder / "labeled-data" / frame.clip / "CollectedData_velox.csv"
        images, points = read_labelled_images(table.read_bytes())
        assert points.xy[images.index(frame.image)] == pytest.approx(reference_points(clips, frame), abs=0.3)
    assert len(read_examples(find_footage(folder), 600)) == 10


def test_a_point_can_be_skipped_moved_and_undone_and_a_frame_left_out(folder, page):
    with serving(Project(folder)) as url:
        page.goto(url)
        expect(page.locator("#asked")).to_have_attribute("data-point", "nose")
        page.keyboard.press("f")
        page.mouse.click(*on_screen(page, (80, 50)))
        page.click("#skip")
        page.mouse.move(*on_screen(page, (80, 50)))
        page.mouse.wheel(0, -300)
        page.mouse.down()
        page.mouse.move(*on_screen(page, (90, 40)), steps=3)
        page.mouse.up()
        assert saved(page, folder).points[:3] == (pytest.approx((90, 40), abs=0.3), "skipped", None)

        page.keyboard.press("z")
        assert saved(page, folder).points[0] == pytest.approx((80, 50), abs=0.3)
        page.keyboard.press("Control+z")
        expect(page.locator("#asked")).to_have_attribute("data-point", "poll")
        # Hooves cross, so a click on a point places the next one there.
        page.mouse.click(*on_screen(page, (80, 50)))
        assert saved(page, folder).points[:2] == (pytest.approx((80, 50), abs=0.3),) * 2

        page.keyboard.press("x")
        expect(page.locator("#picture")).to_have_attribute("data-frame", "1")
        assert saved(page, folder).left_out
    page.mouse.click(500, 400)
    expect(page.locator("#trouble")).to_contain_text("not saved")
    page.once("dialog", lambda dialog: dialog.accept())
    page.goto("about:blank")


class Knowing:
    """A pose model that gives one frame's true points, and is unsure of its poll."""

    def __init__(self, points):
        self.points = points

    def place(self, image):
        return Keypoints(POINTS, np.zeros(1, int), self.points[None], np.array([POINTS]) != "poll")


def test_offered_points_are_saved_only_once_accepted(clips, folder, page):
    project = Project(folder)
    truth = reference_points(clips, project.frames[0])
    with closing(Hints(project, Knowing(truth))) as hints, serving(project, hints) as url:
        page.goto(url)
        expect(page.locator("circle.offered")).to_have_count(len(POINTS) - 1)
        page.keyboard.press("Space")
        assert np.isfinite(saved(page, folder).xy[:, 0]).sum() == 1
        page.keyboard.press("Enter")
        expect(page.locator("#asked")).to_have_attribute("data-point", "poll")
        page.mouse.click(*on_screen(page, truth[1]))
        assert saved(page, folder).xy == pytest.approx(truth, abs=0.3)


def test_a_model_is_learnt_once_ten_frames_are_marked(clips, folder):
    project = Project(folder)
    with closing(Hints(project, None, TrainingBudget(frames=10, epochs=1))) as hints:
        for index in range(10):
            assert not hints.learning
            project.mark(index, as_marks(reference_points(clips, project.frames[index])))
            hints.learn_if_due()
        while hints.learning:
            time.sleep(0.1)
        assert hints.models == 1


@pytest.mark.filterwarnings("ignore:serializing objects with pickle", "ignore:make_pytorch")
def test_deeplabcut_builds_its_training_set_from_the_project(clips, folder):
    import deeplabcut

    project = Project(folder)
    for index, frame in enumerate(project.frames):
        project.mark(index, as_marks(reference_points(clips, frame)))
    for table in project.tables:
        pd.testing.assert_frame_equal(
            pd.read_hdf(table.with_suffix(".h5")), pd.read_csv(table, header=[0, 1, 2], index_col=[0, 1, 2]).rename(str)
        )
    ((_, _, (train, test)),) = deeplabcut.create_training_dataset(str(folder / "config.yaml"), userfeedback=False)
    assert len(train) + len(test) == FRAMES


def test_a_correction_made_elsewhere_is_kept(clips, folder):
    project = Project(folder)
    project.mark(0, as_marks(np.full((len(POINTS), 2), 33.5)))
    (table,) = project.tables
    table.write_text(table.read_text().replace("33.5", "44.5", 1))
    assert Project(folder).frames[0].marks.points[:2] == ((44.5, 33.5), (33.5, 33.5))


def test_other_pages_in_the_browser_can_neither_read_nor_change_anything(folder):
    marks = as_marks(np.ones((len(POINTS), 2))).model_dump()
    with serving(Project(folder)) as url, requests.Session() as web:
        web.trust_env = False
        root = url.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        refused = [
            web.get(f"{root}/project"),
            web.get(f"{root}/guess/image/0"),
            web.get(f"{url}project", headers={"Host": "elsewhere.example"}),
            web.post(f"{url}marks/0", json=marks, headers={"Origin": "http://elsewhere.example"}),
            web.post(f"{url}finish", data="{}", headers={"Content-Type": "text/plain"}),
            web.post(f"{url}marks/0", json={"points": [[1, 2]]}),
            web.post(f"{url}marks/{FRAMES}", json=marks),
            web.get(f"{url}config.yaml"),
        ]
        assert [reply.status_code for reply in refused] == [403, 403, 403, 403, 415, 400, 404, 404]
        assert not Project(folder).tables
        assert "frame-ancestors 'none'" in web.get(url).headers["Content-Security-Policy"]
        # The second comes from a window that has not seen the first.
        assert [web.post(f"{url}marks/0", json=marks).status_code for _ in range(2)] == [200, 409]


def test_the_page_leads_on_to_training(velox, clips, folder, monkeypatch):
    project, trained = Project(folder), []
    for index, frame in enumerate(project.frames):
        project.mark(index, as_marks(reference_points(clips, frame)))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("webbrowser.open", lambda url: requests.post(f"{url}train", json={}))
    monkeypatch.setattr("velox_assets.cli.pose.train_pose_model", lambda home, path, budget: trained.append(path))
    velox("pose", "label", clips, "--out", folder)
    assert trained == [folder]


def test_a_folder_of_other_files_or_one_in_use_is_refused(velox, clips, folder):
    assert "holds other files" in velox("pose", "label", clips, "--out", clips, status=1).stderr
    assert "holds no video" in velox("pose", "label", folder, "--out", folder, status=1).stderr
    with open_project(folder), pytest.raises(VeloxError, match="another command"), open_project(folder):
        pass


def test_more_frames_come_from_new_clips_and_a_damaged_one_is_set_aside(clips, folder, tmp_path):
    write_walk(tmp_path / "monday" / "12.mp4", trace=1.0, backdrop=1, seed=9, keypoints="none")
    (tmp_path / "cut.mp4").write_bytes((clips / "12.mp4").read_bytes()[:3000])
    project = Project(folder)
    before = project.frames
    assert not add_frames(project, [*clips.glob("*.mp4"), tmp_path / "monday" / "12.mp4"], 1)
    assert add_frames(project, [tmp_path / "cut.mp4"], 1) == {tmp_path / "cut.mp4"}
    assert project.frames[:FRAMES] == before
    assert [frame.clip for frame in project.frames[FRAMES:]] == ["monday_12"]


def test_frames_are_whole_horses_from_each_clip_in_turn_and_no_two_alike():
    rng = np.random.default_rng(0)
    pictures = rng.integers(256, size=(5, 90, 160, 3), dtype=np.uint8)
    whole, cut_off, head_on = Box(30, 10, 130, 80), Box(0, 10, 100, 80), Box(60, 10, 90, 80)
    sights = [(0, 0, whole), (0, 0, whole), (0, 1, whole), (0, 2, cut_off), (1, 3, whole), (1, 4, head_on)]
    candidates = [consider(clip, picture, pictures[picture], [box]) for clip, picture, box in sights]
    chosen = choose_varied(candidates, 6, held=[0, 0])
    assert sorted(candidate.number for candidate in chosen) == [0, 1, 3]
    assert {candidate.clip for candidate in chosen[:2]} == {0, 1}


def test_the_server_asks_the_network_for_no_name(folder, monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda *_: pytest.fail("a name was looked up"))
    with serving(Project(folder)) as url:
        assert requests.get(f"{url}progress", timeout=30).json()["teaching"] == 0
