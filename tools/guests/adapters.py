# SPDX-License-Identifier: GPL-2.0
"""The adapters that there are models of, and the choice of one for a guest."""

from dataclasses import dataclass

from .errors import GuestError


@dataclass(frozen=True)
class Kind:
    # The model's directory in tests/models.
    program: str
    ports: int
    port_types: tuple[str, ...]
    # The module that drives the Ethernet ports, and the RDMA provider.
    net_driver: str
    provider: str
    # What the provider calls the adapter.
    device: str
    # Whether its Ethernet ports have a GID for each IP address.
    roce: bool


KINDS = {
    "mlx4": Kind("cx3", 2, ("eth", "ib"), "mlx4_en", "mlx4_ib", "mlx4_0", True),
    "cxgb4": Kind("t5", 2, ("eth",), "cxgb4", "iw_cxgb4", "cxgb4_0", False),
}


@dataclass(frozen=True)
class HcaConfig:
    kind: str
    # One of those that the model's --help lists; by default its first.
    variant: str = ""
    # From port 1 on; any further port is Ethernet.
    port_types: tuple[str, ...] = ()
    # Added to the model's command line.
    args: tuple[str, ...] = ()
    # Whether booting includes Hca.load_net_driver().
    net_driver: bool = True

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise GuestError(f"no adapter '{self.kind}'; there are: {' '.join(KINDS)}")
        kind = KINDS[self.kind]
        if len(self.port_types) > kind.ports or not set(self.port_types) <= set(kind.port_types):
            raise GuestError(f"{self.kind} has {kind.ports} ports, each of type "
                             + " or ".join(kind.port_types))

    @classmethod
    def parse(cls, text: str) -> "HcaConfig":
        """From KIND[:VARIANT[:TYPE,...]], such as mlx4::ib,eth."""
        kind, _, rest = text.partition(":")
        variant, _, types = rest.partition(":")
        return cls(kind, variant, tuple(types.split(",")) if types else ())
