"""The base of the tests' HTTP servers."""

import selectors
import socket
import threading
from http.server import ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves in the background until it is closed. Unlike `serve_forever`, it never polls."""

    def __init__(self, handler, host="127.0.0.1", port=0):
        super().__init__((host, port), handler)
        self.closing = threading.Event()
        """A handler that pauses waits on this, so that it ends with the server."""
        self._wakeup, self._waker = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, args=[self.fileno()], daemon=True)
        self._thread.start()

    def close(self):
        self.closing.set()
        self._waker.close()
        self._thread.join()
        self.server_close()

    def __exit__(self, *_):
        self.close()

    def _serve(self, listener):
        with self._wakeup, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(self._wakeup, selectors.EVENT_READ)
            while selector.select() and not self.closing.is_set():
                self.handle_request()
