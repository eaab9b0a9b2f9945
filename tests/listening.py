"""Serving in a thread that sleeps until it is needed."""

import selectors
import socket
import threading


class Listening:
    """In place of `serve_forever`, which polls, and takes the GIL from the test each time."""

    def __init__(self, server):
        self._stopper, stopped = socket.socketpair()
        self._thread = threading.Thread(target=_serve, args=(server, stopped), daemon=True)
        self._thread.start()

    def stop(self):
        if self._thread.is_alive():
            self._stopper.send(b".")  # a forked child would keep a closed socket open
            self._thread.join()
        self._stopper.close()


def _serve(server, stopped):
    with stopped, selectors.PollSelector() as selector:
        selector.register(server, selectors.EVENT_READ)
        selector.register(stopped, selectors.EVENT_READ)
        while stopped not in [key.fileobj for key, _ in selector.select()]:
            server.handle_request()
