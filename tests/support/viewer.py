"""The viewer, served in this process."""

import http.client
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from backdrop.report.viewer.server import listen


@contextmanager
def serving(study):
    with listen(study, 0) as server:
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        yield server.url
        server.shutdown()
        thread.join()


def fetch(url, path="", method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, f"/{path}", headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
