"""The web server, on this computer's own address."""

import secrets
import socket
import sys
import threading
import webbrowser

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from earmark.errors import InputError
from earmark.review.guard import Guard
from earmark.review.routes import routes
from earmark.review.session import Session

_HOST = "127.0.0.1"


class Server:
    """Serves a `session` at `address`. It takes the `port` at once; 0 stands for any free one."""

    def __init__(self, session: Session, port: int) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
            raise InputError(
                f"port {port}: {reason}; choose another, or leave --port out"
            ) from None
        # Otherwise a small answer waits 40 ms for the browser to acknowledge its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(18)
        self._origin = f"http://{_HOST}:{self._socket.getsockname()[1]}"
        self.address = f"{self._origin}/{token}/"
        self._session = session
        self._app = Guard(Starlette(routes=[Mount(f"/{token}", routes=routes(session))]), token)

    def open_browser(self) -> None:
        """Show the page. Some browsers hold on to their caller, so a thread does it."""
        address = f"{self._origin}/{self._app.new_ticket()}/"
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self) -> None:
        """Learn and serve until a signal comes."""
        # A spectrogram takes the interpreter's lock many times, and would wait 5 ms for each.
        sys.setswitchinterval(0.0005)
        threading.Thread(target=self._session.learner.run, daemon=True).start()
        config = uvicorn.Config(
            self._app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])
