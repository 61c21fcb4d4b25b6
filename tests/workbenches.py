"""Start a real workbench with a temporary folder of its own, and call it as its pages do."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import psutil
from servers import Server


@dataclass
class Workbench(Server):
    temporary: Path

    @property
    def root(self):
        return urlsplit(self.url).path.removesuffix("/")

    @property
    def own(self):
        return {"Origin": f"http://127.0.0.1:{self.port}"}

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    @property
    def files(self):
        return [path for path in self.temporary.glob("*/**/*") if path.is_file()]

    def get(self, path, headers=None):
        return self.request("GET", self.root + path, None, headers)

    def send(self, path, **fields):
        status, _, body = self.request("POST", self.root + path, urlencode(fields), self.own)
        return status, json.loads(body)

    def upload(self, name, content, headers=None):
        path = f"{self.root}/uploads?name={quote(name, safe='')}"
        status, _, body = self.request("PUT", path, content, self.own | (headers or {}))
        return status, body.decode()


@contextmanager
def workbench(temporary, *options, **environment):
    command = [sys.executable, "-m", "sosie", "workbench", *options]
    environment = os.environ | environment | {"TMPDIR": str(temporary)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Under nohup, the workbench would inherit the wish to outlive its terminal.
    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, env=environment, text=True, preexec_fn=heed, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield Workbench(process, line.split()[-1], temporary)
        finally:
            process.terminate()
