"""Audio from a stream's address. No message holds more of the address than its scheme and host."""

import re
import ssl
from functools import partial

import av

from earmark.audio.stream import IncompleteError
from earmark.errors import InputError
from earmark.listening.decoding import decoded_pieces, opened
from earmark.listening.pieces import Pieces, Source, reconnecting

TIMEOUT = 10.0  # seconds without data after which a connection counts as lost
SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "tcp", "udp")
# `file` is not among them, so that a server's playlist cannot name a file on this machine.
_PROTOCOLS = ",".join([*SCHEMES, "tls", "crypto", "httpproxy"])
_FORMATS = "au,flv,live_flv,hls,rtsp,rtp"


def address_source(address: str) -> Source:
    """The stream at `address`, which is connected to again whenever it drops."""
    scheme, _, rest = address.partition("://")
    if (scheme := scheme.lower()) not in SCHEMES:
        raise InputError(f"an address starts with one of {', '.join(SCHEMES)}, not {scheme}")
    connect = partial(_connect, f"{scheme}://{rest}")
    return Source(f"{scheme}://{_host(rest)}", partial(reconnecting, connect))


def _host(rest: str) -> str:
    """The host alone, or dots if a password with / or @ in it makes the host uncertain."""
    # Cameras take passwords in the path and the query too.
    authority, *after = re.split(r"[/?#]", rest, maxsplit=1)
    return "..." if "@" in "".join(after) else authority.rpartition("@")[2]


def _connect(address: str) -> Pieces:
    """Only a file of known length may end. For any other stream, an end is a lost connection."""
    options = {"protocol_whitelist": _PROTOCOLS, "rtsp_flags": "prefer_tcp", "tls_verify": "1"}
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    fault = "cannot be opened"
    try:
        with opened(address, _FORMATS, options, TIMEOUT) as container:
            length = container.duration if container.format.name == "hls" else container.size
            is_file, fault = (length or 0) > 0, "lost the connection"
            yield from decoded_pieces(container)
    except IncompleteError:
        if is_file:
            raise
    except av.ExitError:
        raise InputError(f"sent nothing for {TIMEOUT:g} s") from None
    except av.FFmpegError as error:  # its full text has the address
        raise InputError(f"{fault} ({error.strerror})") from None
    if not is_file:
        raise InputError(fault)
