# SPDX-License-Identifier: GPL-2.0
"""What the runner raises."""


class GuestError(Exception):
    """Anything that went wrong in a guest or in setting one up."""


class GuestDied(GuestError):
    """A guest panicked, hung or lost its QEMU."""


class CommandFailed(GuestError):
    """A command ended in a way that its caller did not expect."""


class Timeout(GuestError):
    """The guests are alive, but what was awaited did not happen."""


def tail(text: str, lines: int = 40) -> str:
    """The end of a text, indented for quoting in a message."""
    return "\n".join("    " + line for line in text.splitlines()[-lines:])
