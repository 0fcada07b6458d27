"""Both ends of a connection through the gateway, played by the test itself, one step at a time.

So a test needs no thread and no clock: a piece has "arrived at once" if it is read before the next is sent.
"""

import contextlib
import select
import socket
import ssl
import struct
from dataclasses import dataclass

import h2.config
import h2.connection
import h2.events


@dataclass
class Head:
    line: str
    fields: list

    @property
    def status(self):
        return int(self.line.split()[1])

    def get(self, name):
        return next((value for key, value in self.fields if key.lower() == name), None)


class Http1:
    def __init__(self, connection):
        self.socket = connection
        self._input = connection.makefile("rb")

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)

    def send_chunk(self, data):
        self.send(b"%x\r\n%b\r\n" % (len(data), data))

    def respond(self, body=b"", *fields):
        self.send("\r\n".join(["HTTP/1.1 200 OK", f"Content-Length: {len(body)}", *fields, "", ""]))
        self.send(body)

    def read(self, size=-1):
        return self._input.read(size)

    def fields(self):
        lines = iter(lambda: self._input.readline().decode("latin-1").rstrip("\r\n"), "")
        return [tuple(part.strip() for part in line.split(":", 1)) for line in lines]

    def head(self):
        return Head(self._input.readline().decode("latin-1").rstrip(), self.fields())

    def chunk(self):
        """Empty for the last, which the trailers follow."""
        line = self._input.readline()
        if not line:
            raise EOFError("the body is cut short")
        size = int(line, 16)
        return self.read(size + 2)[:-2] if size else b""

    def message(self):
        """The head and the whole body. Trailers join the head's fields."""
        head = self.head()
        if head.get("transfer-encoding") != "chunked":
            return head, self.read(int(head.get("content-length") or 0))
        body = b"".join(iter(self.chunk, b""))
        head.fields += self.fields()
        return head, body

    def close(self):
        self._input.close()
        self.socket.close()


class Http2:
    def __init__(self, connection, client):
        self.socket = connection
        checks = {"validate_outbound_headers": False, "normalize_outbound_headers": False}
        self.state = h2.connection.H2Connection(h2.config.H2Configuration(client, "latin-1", **checks))
        self._events = []
        self.do("initiate_connection")

    def do(self, action, *arguments, **options):
        getattr(self.state, action)(*arguments, **options)
        self.socket.sendall(self.state.data_to_send())

    def request(self, authority, path="/", *fields, method="GET", scheme="https", end=True):
        stream = self.state.get_next_available_stream_id()
        pseudo = {":method": method, ":scheme": scheme, ":authority": authority, ":path": path}
        self.do("send_headers", stream, [*pseudo.items(), *fields], end_stream=end)
        return stream

    def expect(self, kind, stream=None):
        """Takes the first event of this kind, such as "DataReceived". Data is never acknowledged."""
        while True:
            for event in self._events:
                if isinstance(event, getattr(h2.events, kind)) and (not stream or event.stream_id == stream):
                    self._events.remove(event)
                    return event
            data = self.socket.recv(65536)
            assert data, f"closed before {kind}, after {self._events}"
            self._events += self.state.receive_data(data)
            self.socket.sendall(self.state.data_to_send())

    def message(self, stream):
        """Waits for the stream's end. Returns its headers and trailers as one dict, and its body."""
        self.expect("StreamEnded", stream)
        own = [event for event in self._events if getattr(event, "stream_id", None) == stream]
        fields = dict(field for event in own for field in getattr(event, "headers", []))
        return fields, b"".join(getattr(event, "data", b"") for event in own)

    def close(self):
        self.socket.close()


def _keep(ends, end):
    ends.append(end)
    return end


class Stage:
    """Where `peer`'s guest meets an origin that listens on `ports` of `address`. Closes all that it opens."""

    def __init__(self, world, peer, address, ports):
        self._world, self._peer, self._address = world, peer, address
        self._listeners = {port: world.internet.listen(address, port) for port in ports}
        self._guest_ends = []
        self._origin_ends = list(self._listeners.values())

    def dial(self, port):
        return _keep(self._guest_ends, self._peer.net.connect(self._address, port))

    def client_context(self, *protocols):
        context = ssl.create_default_context(cafile=self._peer.ca)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        if protocols:
            context.set_alpn_protocols(protocols)
        return context

    def guest(self, sni=None, http2=False):
        """In the clear, unless there is an `sni`."""
        connection = self.dial(443 if sni else 80)
        if sni:
            context = self.client_context(*(["h2"] if http2 else []))
            connection = context.wrap_socket(connection, server_hostname=sni)
        return _keep(self._guest_ends, Http2(connection, client=True) if http2 else Http1(connection))

    def accept(self, port):
        listener = self._listeners[port]
        connection = listener.accept()[0]
        connection.settimeout(listener.gettimeout())
        return _keep(self._origin_ends, connection)

    def origin(self, tls=True, http2=False, certificate=None):
        connection = self.accept(443 if tls else 80)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate or self._world.certificate)
            context.set_alpn_protocols(["h2" if http2 else "http/1.1"])
            connection = context.wrap_socket(connection, server_side=True)
        return _keep(self._origin_ends, Http2(connection, client=False) if http2 else Http1(connection))

    def was_dialled(self):
        return bool(select.select(self._listeners.values(), [], [], 0)[0])

    def close(self):
        # The guest's ends go first, and by a reset. Otherwise the gateway would repeat an unanswered request,
        # perhaps to the next test's listener.
        for end in self._guest_ends:
            with contextlib.suppress(OSError):  # closed already
                getattr(end, "socket", end).setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
        for end in self._guest_ends + self._origin_ends:
            end.close()


def request(host, target="/", *fields, method="GET"):
    return "\r\n".join([f"{method} {target} HTTP/1.1", f"Host: {host}", *fields, "", ""])
