# SPDX-License-Identifier: GPL-2.0
"""A device for a guest that has no cable, whose programs talk to each other."""

ADDRESS = "192.168.9.1"


def add_lone_rxe(guest):
    """Make sure of rxe0, with ADDRESS at GID index 1."""
    guest.run(f"""
        [ -e /sys/class/net/lone ] || {{
            ip link add lone type dummy && ip link set lone up &&
            ip address add {ADDRESS}/24 dev lone; }}""")
    guest.add_rxe(netdev="lone")
    guest.wait_until(lambda: guest.gids().get(ADDRESS) == 1, "the GID of " + ADDRESS)
