"""The first process of the sandbox's namespaces. When it exits, the kernel ends all the others.

It runs as a script, without Hookline's packages. Its standard input is a socket to Hookline, on
which each byte names an address family and is answered with a new TCP socket.
"""

import signal
import socket
from contextlib import suppress


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps orphans for us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A command can send only signals that we handle.
    with socket.socket(fileno=0) as hookline, suppress(ConnectionError):
        hookline.send(b"+")
        while family := hookline.recv(1):
            try:
                made = socket.socket(family[0])
            except OSError as error:
                hookline.send(bytes([error.errno or 0]))
                continue
            with made:
                socket.send_fds(hookline, [b"+"], [made.fileno()])


if __name__ == "__main__":
    main()
