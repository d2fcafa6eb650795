import csv
import io
import signal
from functools import partial
from typing import NamedTuple

import pytest
import sounds

import earmark
from earmark.cli import main
from earmark.detector.settings import Settings


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs `earmark` in this process and in `tmp_path`. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        code, (out, err) = end.value.code, capfd.readouterr()
        return Run(1, out, err + code) if isinstance(code, str) else Run(code, out, err)

    return run


@pytest.fixture
def short_training(monkeypatch):
    """The method earmark then trains in a second. It classifies as well, but detects poorly."""
    quick = partial(Settings, round_steps=(3, 3, 3), most_effort=1)
    monkeypatch.setattr("earmark.detector.method.Settings", quick)


@pytest.fixture(scope="session")
def clip_folder(tmp_path_factory):
    return sounds.write_clips(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def recording_folder(tmp_path_factory):
    return sounds.write_recordings(tmp_path_factory.mktemp("recordings"))


@pytest.fixture(scope="session")
def model_file(clip_folder, tmp_path_factory):
    """A small model, for tests to which the method does not matter."""
    path = tmp_path_factory.mktemp("model") / "sounds.earmark"
    earmark.train(clip_folder, "lrm-nmd").save(path)
    return path
