# SPDX-License-Identifier: GPL-2.0
"""The command line of tools/guest."""

import argparse
import dataclasses
import itertools
import sys
from pathlib import Path

from . import server, terminal
from .adapters import KINDS, HcaConfig
from .config import KERNELS, STACKS, GuestConfig
from .errors import GuestError
from .lab import Lab
from .process import TIMEOUT
from .session import Session

DESCRIPTION = """\
Boot guests and run commands in them. The guests are a and b, at 192.168.1.1
and 192.168.1.2 (fd00:1::1 and fd00:1::2). They see the host's files, but what
they write stays with them, except in /share."""
EXAMPLES = """\
examples:
  tools/guest run verbena -a 'modprobe ib_core; ls /sys/class/infiniband'
  tools/guest run --rxe -a 'ibv_rc_pingpong -g1' \\
      -b 'sleep 2; ibv_rc_pingpong -g1 192.168.1.1'
  tools/guest up --rxe; tools/guest exec -a 'rdma link'; tools/guest reload
  tools/guest up --hca mlx4::ib,eth --hca mlx4::ib,eth --cables 2
  tools/guest control a fail SW2HW_CQ"""


def _add_lab_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stacks", nargs="*", metavar="STACK",
                        help=f"of each guest: {', '.join(STACKS)} "
                        "(default: verbena stock)")
    parser.add_argument("--kernel", choices=KERNELS, default="debian", help="what guest a boots")
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("--memory", type=int, default=1024, metavar="MIB")
    parser.add_argument("--cables", type=int, default=1)
    parser.add_argument("--append", default="", metavar="TEXT",
                        help="add to the kernel's command line")
    parser.add_argument("--hca", action="append", default=[],
                        metavar="KIND[:VARIANT[:TYPE,...]]",
                        help="give the next guest a model of an adapter, whose ports take "
                        f"its first cables. KIND is {' or '.join(KINDS)}, and TYPE eth or ib")


def _add_command_options(parser: argparse.ArgumentParser) -> None:
    for name in "a", "b":
        parser.add_argument(f"-{name}", metavar="COMMAND",
                            help=f"a shell command for guest {name}")
    parser.add_argument("--timeout", type=float, default=TIMEOUT,
                        metavar="SECONDS")
    parser.add_argument("--pcap", type=lambda path: str(Path(path).resolve()),
                        metavar="FILE", help="capture the first cable")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/guest", description=DESCRIPTION, epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(dest="action", required=True)

    def add(name: str, text: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=text, description=text)

    run = add("run", "boot, run commands side by side, and power off")
    shell = add("shell", "boot, set up rxe0 and SMC-R, and open a terminal")
    up = add("up", "boot, and leave the guests running")
    execute = add("exec", "run commands in the guests that are up")
    add("reload", "rebuild our modules and load them in place of the old")
    control = add("control", "send a command to a guest's model; try help")
    add("log", "print the whole kernel logs")
    add("down", "power off")

    for booting in run, shell, up:
        _add_lab_options(booting)
    for booting in run, up:
        booting.add_argument("--rxe", action="store_true",
                             help="add rxe0 on eth0, again after a reload,"
                             " in each guest that has no adapter")
        booting.add_argument("--no-driver", action="store_true",
                             help="do not load the adapters' Ethernet driver")
        booting.add_argument("--trace", metavar="KIND,...",
                             help="print these records of the models' traces, or all")
    control.add_argument("guest")
    control.add_argument("words", nargs="+", metavar="word")
    for running in run, execute:
        _add_command_options(running)
    up.add_argument("--idle", type=float, default=900, metavar="SECONDS",
                    help="power off after so long without a request")
    return parser


def _lab(options: argparse.Namespace) -> Lab:
    stacks = options.stacks or ("verbena", "stock")
    if len(options.hca) > len(stacks):
        raise GuestError("there are more adapters than guests")
    adapters = [HcaConfig.parse(text) for text in options.hca]
    if options.action != "shell":
        # The session loads the driver, so that the guests outlive a failed probe.
        tracing = ("--trace-kinds", options.trace) if options.trace else ()
        adapters = [dataclasses.replace(hca, net_driver=False, args=tracing) for hca in adapters]
    first, *others = (GuestConfig(stack, options.cpus, options.memory, options.append, hca=hca)
                      for stack, hca in itertools.zip_longest(stacks, adapters))
    return Lab(dataclasses.replace(first, kernel=options.kernel), *others, cables=options.cables)


def _session(options: argparse.Namespace) -> Session:
    return Session(_lab(options), options.rxe, not options.no_driver)


def _act(options: argparse.Namespace) -> bool:
    if options.action == "shell":
        terminal.shell(_lab(options))
        return True
    if options.action == "up":
        return server.start(lambda: _session(options), options.idle)
    if options.action != "run":
        return server.ask(vars(options))

    session = _session(options)
    with session.lab:
        return (session.perform({"action": "prepare"}, sys.stdout) and
                session.perform({**vars(options), "action": "exec"},
                                sys.stdout))


def main() -> int:
    options = _parser().parse_args()
    try:
        return 0 if _act(options) else 1
    except GuestError as error:
        print(f"tools/guest: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
