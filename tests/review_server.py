"""A real `earmark review` on 127.0.0.1, for the tests of the server and of the page."""

import csv
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
import sounds

PATIENCE = 180  # seconds; it counts only when something is broken
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def write_takes(folder, count=4, labels=("beep", "chirp", "knock") * 2):
    """Synthetic recordings without labels, and the true events of each by its name."""
    rng, truth = np.random.default_rng(0), {}
    for name in (f"take{number}.wav" for number in range(count)):
        samples, truth[name] = sounds.scene(rng.permutation(labels).tolist(), rng)
        sounds.write(folder / name, samples)
    return truth


def table_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Review:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:")

    def request(self, path, body=None, headers=None, base=None):
        """The status, the content and the headers."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request((base or self.address) + path, data, headers or {})
        try:
            response = _opener.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read(), response.headers

    def get(self, name, **query):
        status, content, _ = self.request(f"api/{name}?{urlencode(query)}")
        assert status == 200, content
        return json.loads(content)

    def post(self, name, **body):
        status, content, _ = self.request(f"api/{name}", body)
        assert status == 200, content
        return json.loads(content)

    def add(self, recording, onset, offset, label, **more):
        row = {"onset": onset, "offset": offset, "label": label, **more}
        return self.post("edit", edits=[{"recording": recording, "new": row}])

    def settled(self):
        """The state, once a model has learned everything and searched everything."""

        def state():
            now = self.get("state")
            return now["phase"] == "idle" and now["search"] and now["search"]["share"] == 1 and now

        return until(state)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def review(*arguments, **environment):
    options = [] if "BROWSER" in environment else ["--no-browser"]
    command = [sys.executable, "-m", "earmark", "review", *map(str, arguments), *options]
    environment = os.environ | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Review(process)
        finally:
            process.kill()
