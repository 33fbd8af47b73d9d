"""As clickhouseFront.js, for the older engines that only PyPI's chdb carries. For tests only.

python clickhouseFront.py PORT DIRECTORY
"""

import importlib.util
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

port, directory = sys.argv[1:]

# The package's own Python needs pandas and pyarrow. Its native module does not.
home = importlib.util.find_spec("chdb").submodule_search_locations[0]
os.chdir(home)
sys.path.append(home)
import _chdb

NOT_SETTINGS = {
    "query",
    "query_id",
    "database",
    "default_format",
    "wait_end_of_query",
    "readonly",
    "enable_http_compression",
    "send_progress_in_http_headers",
}
turn = threading.Lock()
session = _chdb.connect(directory)
read_only = False


def run(sql, output="TabSeparated"):
    return session.query(sql, output).bytes()


def literal(text):
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


def execute(search, body):
    global session, read_only
    # A session cannot stop being read-only, and a process can have only one.
    if read_only and "readonly" not in search:
        session.close()
        session, read_only = _chdb.connect(directory), False
    run(f"USE {search.get('database', 'default')}")
    settings = [f"{k} = {literal(v)}" for k, v in search.items() if k not in NOT_SETTINGS]
    if settings:
        run("SET " + ", ".join(settings))
    if "readonly" in search:
        run("SET readonly = 1")
        read_only = True
    if "query" in search:
        return run(f"{search['query']}\n{body}")
    sql, output = re.fullmatch(r"(.*?)(?:\s+FORMAT (\w+))?\s*", body, re.S).groups()
    return run(sql, output or search.get("default_format", "TabSeparated"))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(200, b"Ok.\n")

    def do_POST(self):
        search = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body = self.read_body().decode()
        try:
            with turn:
                result = execute(search, body)
        except RuntimeError as error:
            text = str(error)
            self.answer(500, text[max(0, text.find("Code: ")) :].encode())
        else:
            self.answer(200, result)

    def read_body(self):
        if "content-length" in self.headers:
            return self.rfile.read(int(self.headers["content-length"]))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16)))
            self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
print("listening", flush=True)
server.serve_forever()
