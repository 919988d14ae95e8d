# SPDX-License-Identifier: GPL-2.0
"""The host's side: the checkout, the cache, and building what guests run."""

import contextlib
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

from .errors import GuestError, tail

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("VERBENA_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
                  "verbena")).resolve()
STORE = CACHE / "guests"


def which(program: str) -> str:
    """Find a program, in sbin too, which an ordinary user's PATH lacks."""
    found = shutil.which(program,
                         path=os.environ.get("PATH", "") + ":/usr/sbin:/sbin")
    if not found:
        raise GuestError(f"{program} is missing; run tools/install-deps")
    return found


def run(*argv: str | Path) -> str:
    """Run a program on the host and return its standard output."""
    words = [str(word) for word in argv]
    done = subprocess.run([which(words[0]), *words[1:]], errors="replace",
                          stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise GuestError(f"`{shlex.join(words)}` failed on the host:\n"
                         + tail(done.stdout + done.stderr))
    return done.stdout


def mortal(*argv: object) -> list[str]:
    """A command that is killed when the thread that started it ends."""
    return [which("setpriv"), "--pdeathsig", "KILL", *map(str, argv)]


def spawn(argv: Sequence[object], log: Path, sockets: Sequence[socket.socket],
          fds: Sequence[int] = ()) -> "subprocess.Popen[bytes]":
    """Start a program that cannot outlive us, in the directory of its log.

    It takes the sockets over, and shares the other descriptors.
    """
    started: Future[subprocess.Popen[bytes]] = Future()

    def parent() -> None:
        try:
            with open(log, "wb") as output:
                process = subprocess.Popen(
                    mortal(*argv), stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                    pass_fds=[*(end.fileno() for end in sockets), *fds], cwd=log.parent,
                    start_new_session=True)
        except (OSError, GuestError) as error:
            started.set_exception(error)
        else:
            started.set_result(process)
            process.wait()

    threading.Thread(target=parent, daemon=True).start()
    try:
        return started.result()
    finally:
        for end in sockets:
            end.close()


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(b"".join(
        hashlib.sha256(part.encode() if isinstance(part, str)
                       else part).digest()
        for part in parts)).hexdigest()[:16]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A directory of the cache, filled once. It is either whole or absent."""
    final = STORE / name
    if not final.exists():
        with locked(final.with_name(final.name + ".lock")):
            if not final.exists():
                partial = final.with_name(final.name + ".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(final)
    return final


@functools.cache
def smcctl() -> str:
    """Build smcctl. The path holds on the host and in guests."""
    source = ROOT / "tools/smcctl"
    key = digest(*(path.read_bytes() for path in [*sorted(source.iterdir()), ROOT / "ulp/smc/abi.h"]
                   if path.is_file()))

    def build(directory: Path) -> None:
        run("make", "-C", source, f"O={directory}")

    return str(cached(f"programs/smcctl-{key}", build) / "smcctl")


def compile_program(*sources: str | Path, flags: Sequence[str] = ()) -> str:
    """Compile C files, named from the checkout's top, into one program.

    The path holds on the host and in guests. The program is built again when
    a source, a header of ours or a flag changes.
    """
    paths = [ROOT / source for source in sources]
    gcc = ["gcc", "-O2", "-g", "-Wall", "-Wextra", "-Wno-unused-parameter"]
    name = paths[0].stem
    key = digest(run(*gcc, "-E", "-P", *paths, *flags), *gcc, *flags)

    def build(directory: Path) -> None:
        run(*gcc, "-o", directory / name, *paths, *flags)

    return str(cached(f"programs/{name}-{key}", build) / name)
