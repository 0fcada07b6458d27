"""Frames made by hand, and a record of those that cross a namespace."""

import socket
import struct

GUEST_MAC = bytes.fromhex("0600c613fffe")
GATEWAY_MAC = bytes.fromhex("0600c613fffd")
IPV4, ARP, IPV6 = b"\x08\x00", b"\x08\x06", b"\x86\xdd"
MORE_FRAGMENTS = 0x2000
ETH_P_ALL = 3


def _checksum(header):
    return struct.pack("!H", -int.from_bytes(header, "big") % 0xFFFF)


def udp(source_port, port, payload=b""):
    """Without a checksum, which IPv4 allows."""
    return struct.pack("!4H", source_port, port, 8 + len(payload), 0) + payload


def ipv4(source, destination, datagram, identity=0, fragment=0):
    """`fragment` is the header's field: flags, and the offset in units of 8 bytes."""
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(datagram), identity, fragment, 64, socket.IPPROTO_UDP)
    addresses = socket.inet_aton(source) + socket.inet_aton(destination)
    return start + _checksum(start + addresses) + addresses + datagram


def ipv6(source, destination, datagram):
    addresses = b"".join(socket.inet_pton(socket.AF_INET6, each) for each in (source, destination))
    return struct.pack("!IHBB", 6 << 28, len(datagram), socket.IPPROTO_UDP, 64) + addresses + datagram


def arp_request(sender, target):
    header = struct.pack("!HHBBH", 1, 0x800, 6, 4, 1)
    return header + GUEST_MAC + socket.inet_aton(sender) + bytes(6) + socket.inet_aton(target)


def dns_message(identity, name, address=None):
    """A query for the name's address; or, given one, the response."""
    question = b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"
    if address is None:
        return struct.pack("!6H", identity, 0x0100, 1, 0, 0, 0) + question
    record = struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
    return struct.pack("!6H", identity, 0x8180, 1, 1, 0, 0) + question + record


class Capture:
    """Every packet on any interface of a namespace, in either direction, from its network header on."""

    def __init__(self, namespace):
        self._socket = namespace.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL))
        self._socket.setblocking(False)
        self._packets = []

    def containing(self, text):
        try:
            while True:
                self._packets.append(self._socket.recv(1 << 16))
        except BlockingIOError:
            return [packet for packet in self._packets if text in packet]

    def close(self):
        self._socket.close()
