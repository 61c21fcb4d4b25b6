"""Start a real sosie server on a free loopback port, talk to it, and kill it."""

import http.client
import json
import re
import select
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

START_SECONDS = 60


@dataclass
class Server:
    process: subprocess.Popen
    url: str

    @property
    def port(self):
        return urlsplit(self.url).port

    def request(self, method, path, body=None, headers=None):
        """The status, headers and body of the reply."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()

    def post(self, path, value):
        """The status of the reply to a JSON value, or to bytes said to be one."""
        body = value if isinstance(value, bytes) else json.dumps(value)
        return self.request("POST", path, body, {"Content-Type": "application/json"})[0]

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def serving(*arguments, port=0):
    """Run `sosie ARGUMENTS --port PORT`, whose first line of output must hold its address."""
    command = [sys.executable, "-m", "sosie", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            ready = select.select([process.stdout], [], [], START_SECONDS)[0]
            line = process.stdout.readline() if ready else ""
            if url := re.search(r"https?://127\.0\.0\.1:\d+/", line):
                yield Server(process, url[0])
                return
        finally:
            process.kill()
        raise RuntimeError(f"The server did not start: {line}{process.stdout.read()}")
