"""`earmark review` as a process: whom it serves, what a kill leaves, and what it exports."""

import io
import json
import socket
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from review_server import review, table_rows, until, write_takes

import earmark
from earmark.labels.annotation import Detection
from earmark.labels.data import REVIEW_TABLE
from earmark.review import exports
from earmark.review.asking import measure_class
from earmark.review.finds import Search, Searched, packed
from earmark.review.labels import Labels
from earmark.review.library import Library

KEPT_MODEL = Path(__file__).parent / "models_v2" / "earmark.earmark"
VIEW = "start=0&stop=1&low=0&high=8000&width=100&height=50&speed=0"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_takes(folder, 2)
    (folder / "unreadable.wav").write_text("no sound")
    with review(folder / "take0.wav", folder / "unreadable.wav") as server:
        yield server


def test_it_listens_on_the_loopback_address_alone(served):
    sockets = psutil.Process(served.process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["", "main.js", "api/state", f"api/sound?recording=0&{VIEW}"])
def test_nothing_is_served_without_the_token_or_to_another_site(served, path):
    origin = f"http://{urlsplit(served.address).netloc}"
    assert served.request(path, headers={"Origin": origin})[0] == 200
    for base in (f"{origin}/", f"{served.address[:-2]}/", f"{origin}/%C3%BC/"):
        assert served.request(path, base=base)[0] == 403
    for name, value in [
        ("Host", "example.org"),
        ("Host", "127.0.0.1.example.org"),
        ("Origin", "http://example.org"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ]:
        assert served.request(path, headers={name: value})[0] == 403


def test_another_site_cannot_write(served):
    edits = {"edits": [{"recording": 0, "new": {"onset": 1, "offset": 2, "label": "a"}}]}
    assert served.request("api/edit", edits, {"Origin": "http://example.org"})[0] == 403
    assert not Path(served.get("state")["table"]).exists()


def test_the_page_may_load_nothing_from_elsewhere(served):
    assert "default-src 'self'" in served.request("")[2]["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (f"api/sound?recording=2&{VIEW}", None, 400),
        (f"api/sound?recording=-1&{VIEW}", None, 400),
        (f"api/sound?recording=take1.wav&{VIEW}", None, 400),
        (f"api/spectrogram?recording=1&{VIEW}", None, 400),
        (f"api/spectrogram?recording=0&{VIEW}&stop=nan", None, 400),
        (f"api/spectrogram?recording=0&{VIEW}&stop=1e99&width=1e9&low=1e9", None, 200),
        (f"api/sound?recording=0&{VIEW}&start=-1e9&stop=-1e9&speed=1e9", None, 200),
        ("take1.wav", None, 404),
        ("../routes.py", None, 404),
        ("%2e%2e/routes.py", None, 404),
        ("api/export?form=model", None, 400),
        ("api/edit", b"{", 400),
        ("api/edit", {"edits": [3]}, 400),
        ("api/threshold", {"label": "a", "threshold": 2}, 400),
    ],
)
def test_only_the_given_recordings_are_served_and_bad_requests_get_an_answer(
    served, path, body, status
):
    assert served.request(path, body)[0] == status


def test_the_browser_is_started_with_an_address_that_works_once(tmp_path):
    write_takes(tmp_path, 1)
    noted = tmp_path / "address"
    with review(tmp_path, BROWSER=f"sh -c 'echo $0 > {noted}' %s") as server:
        given = until(lambda: noted.exists() and noted.read_text().strip())
        assert server.address not in given
        assert [server.request("", base=given)[0] for _ in range(2)] == [200, 403]


def test_a_port_that_is_taken_gets_a_message(cli, tmp_path):
    write_takes(tmp_path, 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("review", ".", "--port", taken.getsockname()[1], "--no-browser")
    assert run.status == 1 and "choose another" in run.err


def test_a_kill_loses_nothing_and_leaves_no_process(tmp_path):
    write_takes(tmp_path, 2)
    with review(tmp_path, OMP_NUM_THREADS="2") as server:
        for second in range(5):
            server.add(1, second, second + 0.5, "dog")
        server.post("threshold", label="dog", threshold=0.7)
        until(lambda: server.get("state")["phase"] == "learning")
        children = psutil.Process(server.process.pid).children(recursive=True)
        server.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children and until(lambda: all(map(has_ended, children)))
    assert [float(row["onset"]) for row in table_rows(tmp_path / REVIEW_TABLE)] == [0, 1, 2, 3, 4]
    with review(tmp_path) as server:
        assert [mark["onset"] for mark in server.get("recording", recording=1)["marks"]] == [
            *range(5)
        ]


@pytest.mark.parametrize("method", ["earmark", "lrm-nmd"])
def test_the_exports_are_what_detect_gives_with_the_saved_model(cli, tmp_path, model_file, method):
    folder, given = tmp_path / "audio", KEPT_MODEL if method == "earmark" else model_file
    write_takes(folder / "a", 2), write_takes(folder / "b", 1)
    before, label = given.read_bytes(), earmark.load(given).classes[0]
    with review(folder, "--model", given) as server:
        server.post("threshold", label=label, threshold=0.2)
    with review(folder, "--model", given) as server:
        assert server.settled()["classes"][0]["threshold"] == 0.2
        forms = ("model", "table", "raven", "audacity")
        files = {form: server.request(f"api/export?form={form}")[1:] for form in forms}
    Path("saved").write_bytes(files.pop("model")[0])
    assert earmark.load("saved").thresholds == {label: 0.2} and given.read_bytes() == before

    content, headers = files.pop("table")
    assert json.loads(headers["X-About"])["name"] == "events.tsv"
    assert content.decode() == cli("detect", "saved", folder).out and content.count(b"\n") > 5
    for form, (content, _) in files.items():
        assert cli("detect", "saved", folder, "--format", form, "-o", form).status == 0
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == {
                path.relative_to(form).as_posix(): path.read_bytes()
                for path in Path(form).rglob("*.txt")
            }


def test_an_export_of_an_unfinished_search_says_so_and_holds_only_whole_recordings(tmp_path):
    write_takes(tmp_path, 3)
    model = earmark.load(KEPT_MODEL)
    search, event = Search(model, np.ones(3), None), Detection(1, 2, model.classes[0], 0.9, 0, 1)
    finds = [packed([event], number, model.classes) for number in range(2)]
    search.add([Searched(0, finds[0]), Searched(1, finds[1], reached=3, share=0.3)])
    given = search, model.fitted.thresholds_for(), Library([tmp_path])
    table, tracks = exports.events("table", *given), exports.events("audacity", *given)
    assert table.name == "events-only-1-of-3-recordings.tsv" and table.content.count(b"\n") == 2
    assert zipfile.ZipFile(io.BytesIO(tracks.content)).namelist() == ["take0.txt"]


def test_verdicts_that_the_model_has_learned_do_not_count_as_its_sample(tmp_path, short_training):
    events = write_takes(tmp_path, 1)["take0.wav"]
    header = "filename\tonset\toffset\tevent_label\tsampled\n"
    rows = [f"take0.wav\t{onset}\t{offset}\t{label}\tyes\n" for onset, offset, label in events]
    (table := tmp_path / REVIEW_TABLE).write_text(header + "".join(rows[1:]))
    model, labels = earmark.train(table), Labels(Library([tmp_path]), None)
    table.write_text(header + "".join(rows))
    search, found = Search(model, np.ones(1), None), [Detection(*one, 0.9, 0, 1) for one in events]
    search.add([Searched(0, packed(found, 0, model.classes))])
    point = measure_class(search, labels, events[0][2]).sample.at(0.5)
    assert (point.finds, point.taught, point.sampled) == (2, 1, 1)
