"""A web server on 127.0.0.1 for the tests of downloads. Import the fixture `server` from here."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import soundfile


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            self.send_error(fault)
        if fault not in (None, "cut"):
            return
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        is_cut = fault or self.path in self.server.cut
        self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves `files` (bytes by path) at `url`, breaks off those in `cut`, and lists `requests`.

    Each of `faults` spoils one request: a status code, "cut", or "hang up".
    """
    monkeypatch.setattr("earmark_study.datasets.download.PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.files, http.cut, http.faults, http.requests = {}, set(), [], []
        http.url = f"http://127.0.0.1:{http.server_port}"
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield http
        http.shutdown()
        thread.join()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def wav_bytes(samples, rate):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.asarray(samples), rate, format="WAV")
    return buffer.getvalue()
