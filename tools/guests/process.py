# SPDX-License-Identifier: GPL-2.0
"""A command in a guest, running or finished."""

import re
import struct
from collections.abc import Callable
from signal import SIGKILL, SIGTERM

from .channel import Channel, Message
from .errors import CommandFailed, Timeout, tail
from .watch import Watch

# Generous, because it only bounds a failure, and emulation on a busy machine
# is slow.
TIMEOUT = 120.0


class Process:
    def __init__(self, channel: Channel, watch: Watch, guest: str,
                 kind: Message, command: str,
                 on_output: Callable[[bytes], None] | None = None) -> None:
        self.command = command
        self.pid: int | None = None
        # As a shell reports it: 128 + N after signal N. None while it runs.
        self.status: int | None = None
        self._guest = guest
        self._channel = channel
        self._watch = watch
        self._on_output = on_output
        self._chunks: list[tuple[Message, bytes]] = []
        self._job = channel.request(kind, command.encode(), self._receive)

    def __str__(self) -> str:
        return f"`{self.command}` in {self._guest}"

    @property
    def stdout(self) -> str:
        return self._text(Message.STDOUT)

    @property
    def stderr(self) -> str:
        return self._text(Message.STDERR)

    @property
    def output(self) -> str:
        """Both streams, in the order of their arrival."""
        return self._text(Message.STDOUT, Message.STDERR)

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> "Process":
        """Wait for the end. With check, any status but 0 is an error."""
        if not self._watch.wait(lambda: self.status is not None, timeout):
            stacks = self._kernel_stacks()
            self.signal(SIGKILL)
            raise Timeout(self.report(f"timed out after {timeout:g} s")
                          + stacks)
        if check and self.status:
            raise CommandFailed(self.report(f"gave status {self.status}"))
        return self

    def wait_for_output(self, pattern: str,
                        timeout: float = TIMEOUT) -> re.Match[str]:
        """Wait until a regular expression matches; ^ and $ match at lines."""
        expression = re.compile(pattern, re.MULTILINE)
        self._watch.wait(lambda: self.status is not None or
                         expression.search(self.output), timeout)
        if match := expression.search(self.output):
            return match
        if self.status is not None:
            raise CommandFailed(self.report(
                f"gave status {self.status} without printing /{pattern}/"))
        raise Timeout(self.report(
            f"did not print /{pattern}/ in {timeout:g} s "
            "(a program that buffers its output needs `stdbuf -oL`)"))

    def signal(self, number: int = SIGTERM) -> None:
        """Signal the command's process group, if the command still runs."""
        self._channel.send(Message.SIGNAL, self._job,
                           struct.pack("<i", number))

    def stop(self, number: int = SIGKILL,
             timeout: float = TIMEOUT) -> "Process":
        self.signal(number)
        return self.wait(timeout, check=False)

    def abandon(self) -> None:
        """For a command whose guest has been reset."""
        if self.status is None:
            self.status = 128 + SIGKILL

    def type(self, keys: bytes) -> None:
        """Give input to a command that was started on a terminal."""
        self._channel.send(Message.INPUT, self._job, keys)

    def resize(self, rows: int, columns: int) -> None:
        self._channel.send(Message.RESIZE, self._job,
                           struct.pack("<4H", rows, columns, 0, 0))

    def report(self, what: str) -> str:
        return f"{self} {what}\n{tail(self.output)}".rstrip()

    def _text(self, *streams: Message) -> str:
        return b"".join(data for stream, data in self._chunks
                        if stream in streams).decode(errors="replace")

    def _receive(self, kind: Message, payload: bytes) -> None:
        if kind == Message.STARTED:
            self.pid, = struct.unpack("<i", payload)
        elif kind == Message.EXIT:
            self.status, = struct.unpack("<i", payload)
        elif self._on_output:
            self._on_output(payload)
        else:
            self._chunks.append((kind, payload))

    def _kernel_stacks(self) -> str:
        """Where in the kernel the processes of this command are waiting."""
        if self.pid is None:
            return ""
        probe = Process(
            self._channel, self._watch, self._guest, Message.SPAWN,
            "for p in /proc/[0-9]*; do read -r _ name _ _ _ session _ <$p/stat"
            f' && [ "$session" = {self.pid} ] && echo "$name" && '
            "head -n 8 $p/stack; done")
        self._watch.wait(lambda: probe.status is not None, 10)
        return "\n  waiting in:\n" + tail(probe.stdout)
