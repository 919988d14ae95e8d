# SPDX-License-Identifier: GPL-2.0
"""Guests that outlast a command: one background process for each checkout.

A client sends a request as a line of JSON, and receives one in return.
"""

import contextlib
import io
import json
import os
import socket
import sys
from collections.abc import Callable

from . import host
from .errors import GuestError
from .session import Request, Session

ADDRESS = f"{host.digest(str(host.ROOT))}.socket"


def _enter_directory() -> None:
    """A socket's path has to be short, so it is given relative to here."""
    directory = host.STORE / "sessions"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.chdir(directory)


def _exchange(request: Request) -> Request | None:
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(ADDRESS)
            line.sendall(json.dumps(request).encode() + b"\n")
            reply: Request = json.loads(line.makefile().read())
        except (OSError, ValueError):
            return None
    return reply


def ask(request: Request) -> bool:
    _enter_directory()
    reply = _exchange(request)
    if not reply:
        raise GuestError("no guests are up; see `tools/guest up --help`")
    print(reply["text"], end="")
    return bool(reply["ok"])


def start(create: Callable[[], Session], idle: float) -> bool:
    """Replace the guests that are up, and return once the new have booted."""
    _enter_directory()
    _exchange({"action": "down"})
    ready, signal_ready = os.pipe()
    if os.fork():
        os.close(signal_ready)
        return bool(os.read(ready, 1)) and ask({"action": "prepare"})

    session = create()
    with session.lab, socket.socket(socket.AF_UNIX) as listener:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(ADDRESS)
        listener.bind(ADDRESS)
        listener.listen()
        listener.settimeout(idle)
        _detach()
        os.write(signal_ready, b".")
        with contextlib.suppress(TimeoutError):
            while _serve(listener.accept()[0], session):
                pass
    sys.exit(0)


def _detach() -> None:
    os.setsid()
    with open(os.devnull, "r+") as null:
        for stream in range(3):
            os.dup2(null.fileno(), stream)


def _serve(line: socket.socket, session: Session) -> bool:
    """Answer a client, and tell whether there are guests left to serve."""
    with line, contextlib.suppress(OSError, ValueError):
        request = json.loads(line.makefile().readline())
        out = io.StringIO()
        ok = request["action"] == "down" or session.perform(request, out)
        if request["action"] == "down" or not all(
                guest.alive for guest in session.lab.guests):
            session.lab.close()
        line.sendall(json.dumps({"ok": ok, "text": out.getvalue()}).encode())
    return all(guest.alive for guest in session.lab.guests)
