"""The addresses below the token, and how requests become calls of the session."""

import json
import math
import mimetypes
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from earmark.audio.reading import file_duration
from earmark.errors import InputError
from earmark.labels.writing import FORMS
from earmark.review import playback, spectrograms
from earmark.review.library import file_rate
from earmark.review.session import Session

_MOST_BYTES = 1 << 20  # of a request
_MOST_PIXELS = 4096  # on a side
_MOST_CARDS = 100

Given = Mapping[str, Any]  # the query of a GET, or the JSON of a POST


def routes(session: Session) -> list[BaseRoute]:
    """The page, and all that it asks of a `session`."""
    library = session.library

    def number(given: Given) -> int:
        return library.checked(int(given["recording"]))

    def box(given: Given) -> tuple[Path, float, float, float, float]:
        path = library.paths[number(given)]
        end, top = file_duration(path), file_rate(path) / 2
        start = _within(given, "start", -end - 60, end)
        stop = _within(given, "stop", start + 0.5 / top, 2 * end + 60)
        low = _within(given, "low", 0, top * (1 - 1e-5))
        return path, start, stop, low, _within(given, "high", low + top * 1e-5, top)

    def spectrogram(given: Given) -> Response:
        path, *edges = box(given)
        size = (int(_within(given, side, 2, _MOST_PIXELS)) for side in ("width", "height"))
        view = spectrograms.View._make([*edges, *size])
        pixels, rough = spectrograms.draw(path, view, given.get("flatten") == "true")
        return _bytes(pixels.tobytes(), {"width": pixels.shape[1], "rough": rough})

    def sound(given: Given) -> Response:
        speed = float(given["speed"]) and _within(given, "speed", 0.01, 100)
        clip = playback.clip(*box(given), speed)
        return _bytes(clip.wav, {"stop": clip.stop, "speed": clip.speed})

    def export(given: Given) -> Response:
        if given["form"] not in ("model", "table", *FORMS):
            raise InputError(f"there is no export {given['form']!r}")
        name, content = session.export(given["form"])
        return _bytes(content, {"name": name})

    def count(given: Given) -> int:
        return int(_within(given, "count", 0, _MOST_CARDS))

    readers: dict[str, Callable[[Given], object]] = {
        "recordings": lambda given: [name.as_posix() for name in library.names],
        "state": lambda given: session.state(),
        "recording": lambda given: session.recording(number(given)),
        "spectrogram": spectrogram,
        "sound": sound,
        "suggestions": lambda given: session.suggestions(count(given)),
        "precision": lambda given: session.precision(given["label"], count(given)),
        "export": export,
    }
    writers: dict[str, Callable[[Given], object]] = {
        "edit": lambda given: session.edit(given["edits"]),
        "threshold": lambda given: session.choose_threshold(
            str(given["label"]), float(given["threshold"])
        ),
        "vanished": lambda given: session.labels.table.settle_vanished(bool(given["restore"])),
    }
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    return [
        *(_route(name, "GET", answer) for name, answer in readers.items()),
        *(_route(name, "POST", answer) for name, answer in writers.items()),
        Mount("/", StaticFiles(packages=[("earmark.review", "static")], html=True)),
    ]


def _route(name: str, method: str, answer: Callable[[Given], object]) -> Route:
    def respond(given: Given | bytes) -> Response:
        try:
            result = answer(json.loads(given) if isinstance(given, bytes) else given)
        except InputError as error:
            return _json({"error": str(error)}, 400)
        except OSError as error:
            return _json({"error": f"{error.filename or name}: {error.strerror or error}"}, 507)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            return _json({"error": f"the request is malformed ({error!r})"}, 400)
        return result if isinstance(result, Response) else _json(result)

    async def endpoint(request: Request) -> Response:
        body = b""
        async for part in request.stream():
            if len(body := body + part) > _MOST_BYTES:
                return _json({"error": "the request is too large"}, 413)
        return await run_in_threadpool(respond, body if method == "POST" else request.query_params)

    return Route(f"/api/{name}", endpoint, methods=[method])


def _within(given: Given, name: str, least: float, most: float) -> float:
    if not math.isfinite(value := float(given[name])):
        raise InputError(f"{name} must be a number")
    return max(least, min(value, most))


def _json(content: object, status: int = 200) -> Response:
    # Escaped to ASCII, as a file's name need not be valid UTF-8.
    return Response(json.dumps(content), status, media_type="application/json")


def _bytes(content: bytes, about: dict[str, object]) -> Response:
    headers = {"X-About": json.dumps(about)}
    return Response(content, headers=headers, media_type="application/octet-stream")
