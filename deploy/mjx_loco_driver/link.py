"""A DDS participant on one named network interface."""

from __future__ import annotations

import socket
from typing import Any
from xml.sax.saxutils import quoteattr

from cyclonedds.core import DDSException
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from mjx_loco_driver.interface import Refusal

LOOPBACKS = ("lo", "lo0")
_UNICAST = (  # loopback has no multicast
    "<AllowMulticast>false</AllowMulticast></General><Discovery><ParticipantIndex>auto</ParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>'
)


def interfaces() -> list[str]:
    return [name for _, name in socket.if_nameindex()]


class Link:
    def __init__(self, interface: str, domain: int) -> None:
        if interface not in interfaces():
            raise Refusal(f"There is no network interface {interface!r}. Choose from: {', '.join(interfaces())}.")
        if not 0 <= domain <= 232:
            raise Refusal(f"The domain must be from 0 to 232, not {domain}.")
        general = f"<General><Interfaces><NetworkInterface name={quoteattr(interface)}/></Interfaces>"
        settings = general + (_UNICAST if interface in LOOPBACKS else "</General>")
        try:
            self._domain = Domain(domain, f"<CycloneDDS><Domain>{settings}</Domain></CycloneDDS>")  # kept alive
            self._participant = DomainParticipant(domain)
        except DDSException as error:
            raise Refusal(f"DDS did not start on {interface}. Is it up, with an address? ({error})") from error

    def reader(self, topic: str, kind: Any) -> Any:
        return DataReader(self._participant, Topic(self._participant, topic, kind))

    def writer(self, topic: str, kind: Any) -> Any:
        return DataWriter(self._participant, Topic(self._participant, topic, kind))


def newest(reader: Any) -> Any:
    """The record of the last sample that has come, or None."""
    return next((getattr(sample, "record", None) for sample in reversed(reader.take(8))), None)
