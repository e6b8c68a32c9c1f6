import json
import shutil
import subprocess
import sys
import tarfile

import pytest

from conftest import validate
from support import ROOT, blob, entries, manifests, need, repack


@pytest.fixture
def bundle(box, tmp_path):
    box.write("data.txt", "rows")
    code = "import os, sys\nprint('a warning', file=sys.stderr)\nopen(os.getenv('MARK', 'mark'), 'w')\n1 / 0"
    return box.capture(code, flags=["--include", "data.txt"])


def test_skopeo_opens_a_bundle(box, bundle):
    skopeo = need(shutil.which("skopeo"), "skopeo")
    source = f"oci-archive:{box.folder}/bug.tgz:bundle"
    manifest = json.loads(subprocess.check_output([skopeo, "inspect", "--raw", source]))
    assert manifest["artifactType"] == "application/vnd.reprobox.bundle.v1"
    assert [layer["mediaType"] for layer in manifest["layers"]] == [
        f"application/vnd.reprobox.{kind}.v1.tar+zstd" for kind in ("code", "logs", "data")
    ]
    validate("description", json.loads(blob(entries(box.folder / "bug.tgz"), manifest["config"])))
    subprocess.run([skopeo, "--insecure-policy", "copy", "--quiet", source, f"dir:{box.folder}/copy"], check=True)


def test_cosign_verifies_the_signature_only_with_the_signers_key(box, bundle, tmp_path):
    cosign = need(shutil.which("cosign"), "cosign")
    files = entries(box.folder / "bug.tgz")
    (box.folder / "manifest").write_bytes(blob(files, bundle))
    (box.folder / "signature").write_bytes(blob(files, {"digest": bundle["signers"][0]["signature"]}))
    for home, accepted in [(box.env["REPROBOX_HOME"], True), (str(tmp_path / "other"), False)]:
        box.write("key.pub", box.run("key", env={"REPROBOX_HOME": home}).stdout)
        command = [
            cosign,
            "verify-blob",
            "--bundle",
            "signature",
            "--key",
            "key.pub",
            "--insecure-ignore-tlog",
            "manifest",
        ]
        done = subprocess.run(command, cwd=box.folder, capture_output=True, text=True, check=False)
        assert (done.returncode == 0) == accepted, done.stderr
        assert box.json("verify", "bug.tgz", "--key", "key.pub", status=int(not accepted))["intact"]


def test_one_changed_byte_is_refused_before_anything_runs(box, bundle, tmp_path):
    mark = tmp_path / "ran"
    replay = ["replay", "changed.tgz", "--here", "--no-sandbox", "--python", sys.executable, "--env", f"MARK={mark}"]
    files = entries(box.folder / "bug.tgz")
    for name in (name for name in files if name.startswith("blobs/")):
        data = bytearray(files[name])
        data[len(data) // 2] ^= 1
        repack(box.folder / "changed.tgz", {**files, name: bytes(data)})
        assert "damaged" in box.run(*replay, status=2).stderr
        assert not box.json("verify", "changed.tgz", status=1)["intact"]
    assert not mark.exists()
    repack(box.folder / "changed.tgz", files)
    box.run(*replay, status=1)
    assert mark.exists()


def test_an_unsigned_bundle_is_refused(box, bundle):
    files = entries(box.folder / "bug.tgz")
    index = json.loads(files["index.json"])
    assert manifests(files)[1]["subject"]["digest"] == bundle["digest"]
    del index["manifests"][1]
    repack(box.folder / "bug.tgz", {**files, "index.json": json.dumps(index).encode()})
    assert "not signed" in box.json("verify", "bug.tgz", status=1)["reason"]
    box.run("inspect", "bug.tgz", status=2)


def test_an_unpacked_folder_is_the_same_bundle(box, bundle):
    subprocess.run(["sh", "-c", "mkdir layout && tar xzf bug.tgz -C layout"], cwd=box.folder, check=True)
    assert box.json("inspect", "layout") == box.inspect()
    with tarfile.open(box.folder / "plain.tar", "w") as archive:
        archive.add(box.folder / "layout", ".")
    assert box.json("verify", "plain.tar")["digest"] == bundle["digest"]


@pytest.mark.parametrize("example", sorted((ROOT / "schemas" / "examples").glob("*.json")), ids=lambda path: path.stem)
def test_examples_match_their_schemas(example):
    validate(example.name.split(".")[0], json.loads(example.read_text()))


def test_the_runner_runs_the_example_program_and_writes_valid_events(tmp_path):
    shutil.copy(ROOT / "schemas" / "examples" / "program.json", tmp_path)
    subprocess.run([sys.executable, ROOT / "python" / "run.py", tmp_path], cwd=tmp_path, check=True)
    events = [json.loads(line) for line in (tmp_path / "journal.jsonl").read_text().splitlines()]
    for event in events:
        validate("journal-event", event)
    assert [event["end"]["outcome"] for event in events if "end" in event] == ["ok", "interrupted", "failed", "failed"]
