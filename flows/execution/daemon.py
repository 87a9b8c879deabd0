"""Prefect's whole server on a loopback port, for as long as its standard input stays open.

However the process that started it ends, that closes the pipe, so the server is never left behind.
"""

import signal
import sys
import threading

import uvicorn


def _stop_when_orphaned() -> None:
    sys.stdin.read()
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    uvicorn.run(
        "prefect.server.api.server:create_app",
        factory=True,
        host="127.0.0.1",
        port=int(sys.argv[1]),
        log_level="warning",
        timeout_graceful_shutdown=5,
    )
