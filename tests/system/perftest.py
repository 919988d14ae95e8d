# SPDX-License-Identifier: GPL-2.0
"""perftest's programs over rdma_cm."""

import signal

from guests import compile_program, scenarios
from guests.process import TIMEOUT


def connect_perftest(server, client, argv, timeout=TIMEOUT):
    """Returns both ends, once the client has finished.

    With -R, the server listens anew for the data QP, and the client does not wait for that.
    One that comes too early is rightly rejected, so it is held until there is a listener.
    """
    hold = compile_program("tests/system/rdmacm/hold_connect.c", flags=["-shared", "-fPIC"])
    serving = server.start([*argv, "-R", "-d", server.rdma_device])
    scenarios.wait_for_cm_listener(server, serving)
    calling = client.start(["env", f"LD_PRELOAD={hold}", *argv, "-R", "-d", client.rdma_device,
                            server.ipv4])
    calling.wait_for_output("^holding$", timeout)
    scenarios.wait_for_cm_listener(server, serving)
    return serving, calling.stop(signal.SIGUSR1, timeout)
