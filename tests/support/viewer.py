"""The viewer, served in this process."""

import html
import http.client
import re
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

from backdrop.report.viewer.server import listen
from backdrop.study.store.study import RunKey


@contextmanager
def serving(study):
    with listen(study, 0) as server:
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        yield server.url
        server.shutdown()
        thread.join()


def fetch(url, path="", method="GET", query=None, **headers):
    path += f"?{urlencode(query)}" if query else ""
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, f"/{path}", headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def read_text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def key_of(row):
    return RunKey(row.agent, row.task, row.variant, row.attempt)
