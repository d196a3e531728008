"""A Hugging Face hub on loopback that serves one data set repository from local directories."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

REPO_ID = "owner/name"


class MockDatasetHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.revisions: dict[str, Path] = {}
        self.downloaded: list[str] = []
        self.is_gated = False
        self.truncates_downloads = False


def _get_commit(revision):
    return hashlib.sha1(revision.encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        action, revision, *rest = path.partition(f"/datasets/{REPO_ID}/")[2].split("/", 2)
        names = [
            name for name in self.server.revisions if unquote(revision) in (name, _get_commit(name))
        ]
        if not names:
            return self.send_body(404, b"", {"X-Error-Code": "RevisionNotFound"})
        directory, commit = self.server.revisions[names[0]], _get_commit(names[0])
        files = {
            file.relative_to(directory).as_posix(): file.read_bytes()
            for file in directory.rglob("*")
            if file.is_file()
        }
        if action == "revision":
            siblings = [{"rfilename": name} for name in files]
            return self.send_json({"id": REPO_ID, "sha": commit, "siblings": siblings})
        if action == "tree":
            return self.send_json(
                [
                    {
                        "type": "file",
                        "path": name,
                        "size": len(content),
                        "oid": hashlib.sha1(content).hexdigest(),
                    }
                    for name, content in files.items()
                ]
            )
        if self.server.is_gated:
            headers = {"X-Error-Code": "GatedRepo", "X-Error-Message": "Access is restricted."}
            return self.send_body(403, b"", headers)
        content = files[unquote(rest[0])]
        if self.command == "GET":
            self.server.downloaded.append(unquote(rest[0]))
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
        return self.send_body(200, content, headers, is_truncated=self.server.truncates_downloads)

    do_HEAD = do_GET

    def send_json(self, value):
        self.send_body(200, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def send_body(self, status, body, headers, is_truncated=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and not is_truncated:
            self.wfile.write(body)

    def log_message(self, *args):
        pass
