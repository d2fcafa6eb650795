"""Who may ask: only a page that was opened at the printed address, on this computer.

The token is the first part of every path. A cookie would be sent to every other port as well.
Other users can read a browser's command line, so the browser is started with a ticket instead,
which leads to the token once.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works. The name is what another site cannot pose under.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Lets requests through to `app` if they have the `token`, our Host and no foreign Origin."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = None

    def new_ticket(self) -> str:
        """What can stand for the token in one request."""
        self._ticket = secrets.token_urlsafe()
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(scope)(scope, receive, send_guarded)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if _HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            if secrets.compare_digest(given, self._token.encode()):
                return self._app
            if self._ticket and secrets.compare_digest(given, self._ticket.encode()):
                self._ticket = None
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse("Open the address that `earmark review` printed.\n", 403)
