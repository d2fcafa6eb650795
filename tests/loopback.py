"""Servers on 127.0.0.1: `server` for downloads, and `station` for live audio. Both are fixtures."""

import io
import re
import struct
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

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


class Caller(StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            if self.server.answers:
                self.server.answers.pop(0)(self)

    def request_text(self):
        lines = iter(lambda: self.rfile.readline().strip(), b"")
        self.server.requests.append(b"\n".join(lines).decode())
        return self.server.requests[-1]


@pytest.fixture
def station(monkeypatch):
    """Gives each connection to `host` the next of its `answers`, and lists the `requests`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingTCPServer(("127.0.0.1", 0), Caller) as tcp:
        tcp.answers, tcp.requests, tcp.daemon_threads = [], [], True
        tcp.host = f"127.0.0.1:{tcp.server_address[1]}"
        thread = threading.Thread(target=tcp.serve_forever, args=(0.01,))
        thread.start()
        yield tcp
        tcp.shutdown()
        thread.join()


def over_http(body=b"", status=200, as_file=False, then_stall=False):
    """An answer that states no length, as a live stream does, unless it is sent `as_file`."""

    def answer(caller):
        caller.request_text()
        length = f"Content-Length: {len(body)}\r\n" * as_file
        caller.wfile.write(f"HTTP/1.0 {status} -\r\n{length}\r\n".encode() + body)
        if then_stall:
            caller.rfile.read()

    return answer


def over_rtsp(samples, rate):
    """A camera that asks for a password, sends 16-bit `samples` over RTP in TCP, and hangs up."""
    media = f"v=0\r\ns=-\r\nt=0 0\r\nm=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/{rate}/1\r\n"
    headers = {"SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"}

    def answer(caller):
        while request := caller.request_text():
            verb, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
            status, body = "200 OK", media * (verb == "DESCRIBE")
            more = headers.get(verb, f"Content-Length: {len(body)}\r\n")
            if "Authorization" not in request:
                status, body, more = "401 No", "", 'WWW-Authenticate: Basic realm="camera"\r\n'
            caller.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {number}\r\n{more}\r\n{body}".encode())
            if verb == "PLAY":
                break
        for number, at in enumerate(range(0, len(samples), 400)):
            packet = struct.pack(">BBHII", 0x80, 96, number, at, 1)
            packet += samples[at : at + 400].astype(">i2").tobytes()
            caller.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    return answer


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
