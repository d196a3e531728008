"""Pushing to, and loading from, a hub on the loopback address."""

import base64
import hashlib
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from transformers import ViTConfig, ViTModel

from tests.helpers import python, read_rows
from tests.saved_models import RELEASED_ROOT, extract_released_runs
from vltk.models.fingerprint import compute_model_fingerprint

COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if self.path.endswith("/repos/create"):
            asked = json.loads(body)
            is_private = asked.get("private") or asked.get("visibility") == "private"
            hub.private.setdefault(asked["name"], is_private)
            return self.reply({"url": f"{hub.address}/me/{asked['name']}"})
        if "/preupload/" in self.path:
            about = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply({"files": [each | about for each in json.loads(body)["files"]]})
        if "/commit/" in self.path:
            rows = list(map(json.loads, body.splitlines()))
            sent = [row["value"] for row in rows if row["key"] == "file"]
            for row in rows:
                if row["key"] == "deletedFile":
                    del hub.files[row["value"]["path"]]
            hub.files |= {each["path"]: base64.b64decode(each["content"]) for each in sent}
            return self.reply(
                {"commitUrl": f"{hub.address}/me/mine/commit/{COMMIT}", "commitOid": COMMIT}
            )
        return self.reply({})

    def do_GET(self):
        path, hub = self.path.partition("?")[0], self.server
        tags = {name: hashlib.sha1(content).hexdigest() for name, content in hub.files.items()}
        if "/me/gated" in path:
            message = "Accept the licence first"
            return self.reply({}, 403, X_Error_Code="GatedRepo", X_Error_Message=message)
        if "/me/missing" in path:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        if "/resolve/" in path:
            name = path.split("/", 5)[5]
            if name not in hub.files:
                return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)
            headers = {"ETag": f'"{tags[name]}"', "X_Repo_Commit": COMMIT}
            if "/me/interrupted" in path and name.endswith(".safetensors"):
                return self.reply(b"", Content_Length=len(hub.files[name]), **headers)
            return self.reply(hub.files[name], **headers)
        if "/tree/" in path:
            return self.reply(
                [
                    {"type": "file", "path": n, "size": len(hub.files[n]), "oid": tags[n]}
                    for n in tags
                ]
            )
        name = "taken" if "/me/taken" in path else "mine"
        about = {"id": f"me/{name}", "sha": COMMIT, "private": hub.private.get(name)}
        return self.reply(about | {"siblings": [{"rfilename": each} for each in hub.files]})

    do_HEAD = do_GET

    def log_message(self, *_): ...


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.files, server.private = {}, {"taken": False}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_with_hub(hub, program, **environment):
    """Run `program` in a new process, as the hub client reads its endpoint on import."""
    environment |= {"HF_ENDPOINT": hub.address, "HF_TOKEN": "mock", "HF_HUB_DISABLE_XET": "1"}
    environment |= {"NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment |= dict.fromkeys(("HF_HOME", "HF_HUB_CACHE"), str(Path("hub").absolute()))
    return python("-c", program, **{"HF_HUB_OFFLINE": "0"} | environment)


def test_a_pushed_model_is_private_has_a_card_and_loads_by_its_id(hub, trained, scenes):
    program = f"""
import pytest, vltk
with pytest.raises(vltk.VltkError, match="is public"):
    vltk.push({str(trained.folder)!r}, "me/taken")
vltk.push({str(trained.folder)!r}, "me/mine")
print(vltk.load("me/mine").predict({str(scenes.parent / "test/0000.png")!r}).caption)
"""
    caption = run_with_hub(hub, program).strip()
    assert caption == read_rows(trained.folder / "predictions-test.jsonl")[0]["caption"]
    model = trained.folder / "model"
    saved = {path.relative_to(model).as_posix() for path in model.rglob("*.*")}
    assert hub.private["mine"] and hub.files.keys() == {"README.md", *saved}
    card = hub.files["README.md"].decode()
    assert f"{trained.metrics['test']['rouge_l']:.2f}" in card and str(scenes.parent) not in card


def test_push_refuses_visibility_mismatch_before_upload(hub, trained):
    hub.private["mine"] = True
    program = f"""
import pytest, vltk
with pytest.raises(vltk.VltkError, match="is private, so nothing was pushed"):
    vltk.push({str(trained.folder)!r}, "me/mine", public=True)
"""
    run_with_hub(hub, program)
    assert hub.private["mine"] and not hub.files


def test_push_deletes_stale_model_files_and_keeps_fingerprint(hub, trained):
    hub.files |= {"text/model.safetensors": b"old", "fields.json": b"{}"}
    hub.files |= {".gitattributes": b"lfs", "LICENSE": b"MIT"}
    shutil.copytree(trained.folder / "model", "model")
    Path("model/Thumbs.db").write_bytes(b"thumbnails")
    program = """
import contextlib, sys, vltk
with contextlib.redirect_stderr(sys.stdout):
    vltk.push("model", "me/mine", public=True)
print(vltk.load("me/mine").folder)
"""
    *messages, snapshot_directory = run_with_hub(hub, program).splitlines()
    assert "public repository" in " ".join(messages) and not hub.private["mine"]
    assert not hub.files.keys() & {"text/model.safetensors", "fields.json", "Thumbs.db"}
    assert hub.files.keys() >= {".gitattributes", "LICENSE"}
    expected_fingerprint = compute_model_fingerprint(trained.folder / "model")
    assert compute_model_fingerprint(Path(snapshot_directory)) == expected_fingerprint


def list_field_texts(rows):
    values = [value for row in rows for value in row["fields"].values()]
    return [value["text"] for value in values if isinstance(value, dict)]


def test_push_of_version_1_model_publishes_no_hash_or_path(hub):
    extract_released_runs("vibertgrid")
    original_fields = Path("finished/model/fields.json").read_text("utf-8")
    hashes = re.findall(r'"([0-9a-f]{10,12})":', original_fields)
    assert len(hashes) > 100
    metrics = json.loads(Path("finished/metrics.json").read_text("utf-8"))
    metrics["test"]["ocr"] = r"C:\Users\robin\spotter (en)"
    Path("finished/metrics.json").write_text(json.dumps(metrics), "utf-8")
    program = """
import json, vltk
from vltk.data.dataset import open_dataset
vltk.push("finished", "me/mine")
samples = open_dataset("data/samples.jsonl").select("test")[1]
print(json.dumps([prediction.to_dict() for prediction in vltk.load("me/mine").predict(samples)]))
"""
    actual_texts = list_field_texts(json.loads(run_with_hub(hub, program)))
    assert any(actual_texts)
    assert actual_texts == list_field_texts(read_rows("finished/predictions-test.jsonl"))
    published = b"".join(hub.files.values())
    assert not [text for text in (*hashes, RELEASED_ROOT, "robin") if text.encode() in published]
    assert Path("finished/model/fields.json").read_text("utf-8") == original_fields


DOWNLOAD_PROGRAM = """
import json, time, vltk
from vltk.models.encoders.base import create_encoder
time.sleep = lambda seconds: None  # the hub client waits between retries
loaders = {
    "model": vltk.load,
    "encoder": lambda name: create_encoder(name, 32, None, pretrained=True),
    "timm": lambda name: create_encoder(name, 32, None, pretrained=True),
}
for loader_name, name in %r:
    try:
        loaders[loader_name](name)
    except vltk.VltkError as error:
        print(json.dumps(str(error)))
"""


def test_download_errors_name_hub_cause(hub):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    ViTModel(ViTConfig(**sizes, image_size=32)).save_pretrained("vit")
    hub.files |= {path.name: path.read_bytes() for path in Path("vit").iterdir()}
    manifest = {"format_version": 1, "vltk_version": "0", "tasks": [], "model": {}}
    hub.files["config.json"] = json.dumps(json.loads(hub.files["config.json"]) | manifest).encode()
    expected_causes = {
        "me/gated": "Accept the licence first",
        "me/missing": "Repository Not Found",
        "me/interrupted": "RemoteProtocolError",
    }
    cases = [(loader, name) for loader in ("model", "encoder") for name in expected_causes]
    output = run_with_hub(hub, DOWNLOAD_PROGRAM % cases)
    for (_, name), message in zip(cases, map(json.loads, output.splitlines()), strict=True):
        assert name in message and expected_causes[name] in message and "\n" not in message


def test_download_errors_name_offline_mode(hub):
    cases = [("model", "me/mine"), ("encoder", "me/mine"), ("timm", "test_resnet")]
    messages = run_with_hub(hub, DOWNLOAD_PROGRAM % cases, HF_HUB_OFFLINE="1").splitlines()
    assert len(messages) == len(cases)
    assert all(re.search("offline|outgoing traffic has been disabled", text) for text in messages)
