"""A real proxy on loopback, which leads to one server whatever host it is asked for."""

import select
import socket
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


class Tunnel(LoopbackServer):
    def __init__(self, destination):
        super().__init__(_Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.destination = destination
        self.asked = []


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["proxy-authorization"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.destination) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, (), ())[0][0]).recv(2**16):
                other[ready].sendall(data)
