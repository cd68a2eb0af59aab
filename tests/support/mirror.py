"""A web server on loopback that stands in for the download hosts."""

import functools
import http.server
import threading
from pathlib import Path


class Mirror:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.requests = []
        requests = self.requests

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        handler = functools.partial(Handler, directory=str(self.folder))
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def path(self, name):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def variables(self):
        """Points every download that is not a package client's at this server."""
        return {f"CUDAPLAN_{name.upper()}_MIRROR": f"{self.url}/{name}" for name in ("micromamba", "nvidia", "pytorch")}

    def close(self):
        self.server.shutdown()
        self.server.server_close()
