"""The socket to the harness. It is no standard stream, so a target's prints cannot disturb it."""

from __future__ import annotations

import json
import os
import socket
import struct
import threading
from typing import Any

LENGTH = struct.Struct("=Q")

Message = dict[str, Any]


class Channel:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self.lock = threading.RLock()
        self._socket = socket.socket(fileno=fd)
        self._socket.settimeout(None)
        self._reader = self._socket.makefile("rb")

    def send(self, message: Message) -> None:
        # A traceback may quote a path that is no valid text.
        body = json.dumps(message, ensure_ascii=False).encode("utf-8", "replace")
        with self.lock:
            self._socket.sendall(LENGTH.pack(len(body)) + body)

    def receive(self) -> Message | None:
        """The next request, or None once the harness has gone."""
        head = self._reader.read(LENGTH.size)
        if not head:
            return None
        request: Message = json.loads(self._reader.read(LENGTH.unpack(head)[0]))
        return request
