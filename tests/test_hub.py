"""Models and datasets from a mock Hugging Face Hub, with the real huggingface_hub library."""

import hashlib
import os
import pty
import shutil
import subprocess

import pytest

import machines
from hub import TOKEN, Hub
from index import wheel
from support import every_byte

FILES = {"config.json": b'{"layers": 2}', "model.bin": b"weights" * 1000, "extra/notes.txt": b"other"}
LOAD = "from huggingface_hub import hf_hub_download\nweights = hf_hub_download('acme/tiny', 'model.bin')"
FAIL = "import os\nraise ValueError(f'{os.path.getsize(weights)} bytes of weights')"


@pytest.fixture
def python(environment):
    return environment("huggingface_hub")


@pytest.fixture
def hub(box, tmp_path):
    with Hub() as hub:
        hub.commit = hub.publish("acme/tiny", FILES)
        box.env.update(HF_ENDPOINT=hub.url, HF_HOME=str(tmp_path / "reporter"), HF_TOKEN="", HF_HUB_OFFLINE="0")
        yield hub


@pytest.fixture
def replay(box, hub, python, tmp_path):
    """Replays as a maintainer, who has none of the reporter's caches."""

    def run(verdict="reproduced", *flags, **env):
        hub.requests.clear()
        own = {"HF_HOME": str(tmp_path / "maintainer"), "REPROBOX_CACHE": str(tmp_path / "cache"), **env}
        return box.replay_here(verdict, *flags, python=python, env=own)

    return run


@pytest.mark.parametrize("state", ["cold", "warm", "offline"])
def test_capture_records_what_was_used_and_the_check_fetches_nothing(box, hub, python, state):
    cells = [LOAD.replace("'model.bin'", "'model.bin', cache_dir='models'"), FAIL]
    if state != "cold":
        box.capture(*cells, python=python, flags=["--no-check"])
        hub.down = state == "offline"
    hub.requests.clear()
    captured = box.capture(*cells, python=python, env={"HF_HUB_OFFLINE": str(int(state == "offline"))})
    file = {"path": "model.bin", "size": 7000, "sha256": hashlib.sha256(FILES["model.bin"]).hexdigest()}
    assert captured["hub"] == [
        {"kind": "model", "name": "acme/tiny", "commit": hub.commit, "revisions": ["main"], "files": [file]}
    ]
    assert (captured["format"], captured["check"]["verdict"]) == (2, "reproduced")
    assert hub.downloads() == ["model.bin"] * (state == "cold")
    assert b"weightsweights" not in every_byte(box.folder / "bug.tgz")


@pytest.mark.parametrize(
    "call", ["snapshot_download('acme/tiny', allow_patterns='*.*n')", "snapshot_download('acme/tiny', local_dir='m')"]
)
def test_a_snapshot_is_recorded(box, python, replay, call):
    cells = [f"from huggingface_hub import snapshot_download\nweights = {call} + '/model.bin'", FAIL]
    for _ in ("cold", "warm"):
        (repository,) = box.capture(*cells, python=python, flags=["--no-check"])["hub"]
        wanted = ["config.json", "model.bin"] if "allow" in call else sorted(FILES)
        assert [file["path"] for file in repository["files"]] == wanted
    assert replay().get("stand_ins") is None or "local_dir" in call


def test_a_librarys_cache_lookup_does_not_record_the_whole_cache(box, hub, python):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    box.write(
        "transformers/hub.py", "import huggingface_hub as h\nh.snapshot_download('acme/tiny', local_files_only=True)"
    )
    cells = [
        LOAD.replace("model.bin", "config.json"),
        "import contextlib\nwith contextlib.suppress(OSError): import transformers.hub",
        FAIL,
    ]
    (repository,) = box.capture(*cells, python=python, flags=["--no-check"])["hub"]
    assert [file["path"] for file in repository["files"]] == ["config.json"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "landlock-4", "none"])
def test_the_commit_is_fetched_once_with_files_that_the_reporter_never_used(box, hub, python, replay, sandbox):
    other = "import os\nif os.environ.get('OTHER_RELEASE'):\n    hf_hub_download('acme/tiny', 'extra/notes.txt')"
    box.capture(LOAD, other, FAIL, python=python, flags=["--no-check"])
    hub.publish("acme/tiny", {"model.bin": b"newer"})
    if sandbox == "landlock-4":
        box.as_on_ubuntu()
    replay("reproduced", "--env", "OTHER_RELEASE=1", REPROBOX_SANDBOX=sandbox)
    assert hub.downloads() == ["model.bin", "notes.txt"]
    hub.down = True
    replay("reproduced", "--env", "OTHER_RELEASE=1", REPROBOX_SANDBOX=sandbox)
    assert hub.requests == []


def test_the_code_has_neither_the_token_nor_a_way_to_change_the_files(box, hub, python, replay):
    hub.access["acme/tiny"] = "gated"
    probe = (
        "import os, huggingface_hub\nif os.environ.get('PROBE'):\n"
        "    print(huggingface_hub.get_token(), os.environ, 'writable:', os.access(weights, os.W_OK))"
    )
    captured = box.capture(LOAD, probe, FAIL, python=python, env={"HF_TOKEN": TOKEN})
    assert captured["check"]["verdict"] == "reproduced"
    assert "acme/tiny is gated" in captured["check"]["obstacles"][0]
    assert "request access on its page, and log in" in replay("inconclusive")["hints"][0]
    output = replay("reproduced", "--env", "PROBE=1", HF_TOKEN=TOKEN)["output"]
    assert "writable: False" in output
    assert TOKEN not in output


def test_the_maintainers_own_cache_is_used_without_contacting_the_hub(box, hub, python, replay, tmp_path):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    shutil.copytree(tmp_path / "reporter", tmp_path / "maintainer", symlinks=True)
    hub.down = True
    replay()
    assert hub.requests == []


SHARE = """import hashlib, os, huggingface_hub
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store as publish
blob = os.path.realpath(huggingface_hub.hf_hub_download('acme/tiny', 'model.bin'))
xet, cache = hashlib.sha256(b'another hash').hexdigest(), huggingface_hub.constants.HF_HUB_CACHE
assert publish(blob_path=blob, xet_hash=xet, cache_dir=cache, expected_size=7000) and os.path.islink(blob)
"""


def test_a_cache_in_the_xet_layout_is_read(box, hub, python, replay, tmp_path):
    box.env["HF_HOME"] = str(box.folder / "models")
    subprocess.run([python, "-c", SHARE], env={**os.environ, **box.env}, check=True)
    read = "open(os.path.realpath(weights), 'rb').read()"
    captured = box.capture(LOAD, f"import os\n{read}", FAIL, python=python)
    assert captured["hub"][0]["files"][0]["sha256"] == hashlib.sha256(FILES["model.bin"]).hexdigest()
    assert (captured["check"]["verdict"], captured.get("stand_ins")) == ("reproduced", None)
    replay()
    assert hub.downloads() == ["model.bin"]
    # The maintainer's own cache may have that layout too.
    replay(HF_HOME=box.env["HF_HOME"], REPROBOX_CACHE=str(tmp_path / "empty"))
    assert hub.downloads() == []


def test_an_expired_token_does_not_block_a_public_repository(box, hub, python, replay):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    replay(HF_TOKEN="expired")


def test_a_rate_limit_is_waited_out(box, hub, python, replay):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    hub.limited_for = 2
    replay()


def test_a_hub_outage_is_an_error_and_not_a_verdict(box, hub, python, tmp_path):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    hub.down = True
    env = {"HF_HOME": str(tmp_path / "maintainer"), "REPROBOX_CACHE": str(tmp_path / "cache")}
    assert "503" in box.run("replay", "bug.tgz", "--here", "--python", python, env=env, status=2).stderr


def test_a_mirror_without_the_commit_is_used_only_if_the_files_match(box, hub, python, replay, tmp_path):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    hub.commits.clear()
    hub.publish("acme/tiny", {**FILES, "model.bin": b"WEIGHTS" * 1000})
    assert "differs from the file on" in replay("inconclusive")["reason"]
    hub.publish("acme/tiny", {**FILES, "README.md": b"new"})
    assert "does not have commit" in replay()["notes"][0]


@pytest.mark.parametrize(
    ("name", "access", "verdict", "message"),
    [
        ("'acme/second'", "open", "reproduced", "no record of the model acme/second"),
        ("'acme/second'", "private", "inconclusive", "private model acme/second"),
        ("'acme/' + 'dnoces'[::-1]", "open", "inconclusive", "which is not named in the code"),
    ],
)
def test_an_unrecorded_repository_is_fetched_only_if_public_and_named_in_the_code(
    box, hub, python, replay, name, access, verdict, message
):
    hub.publish("acme/second", FILES, access)
    other = f"import os\nif os.environ.get('OTHER_RELEASE'):\n    hf_hub_download({name}, 'config.json')"
    box.capture(LOAD, other, FAIL, python=python, flags=["--no-check"])
    result = replay(verdict, "--env", "OTHER_RELEASE=1", HF_TOKEN=TOKEN)
    assert message in " ".join([result["reason"], *result.get("notes", ())])
    assert ("config.json" in hub.downloads()) == (verdict == "reproduced")


def test_a_librarys_default_model_is_fetched(box, hub, environment, tmp_path):
    hub.publish("acme/second", FILES)
    source = "import huggingface_hub\ndef load():\n    huggingface_hub.hf_hub_download('acme/second', 'config.json')"
    name, data = wheel("tasks", "1.0", {"tasks/__init__.py": source})
    (tmp_path / name).write_bytes(data)
    python = environment("huggingface_hub", str(tmp_path / name))
    box.capture(
        "import os, tasks\nif os.environ.get('OTHER_RELEASE'):\n    tasks.load()", "raise ValueError", python=python
    )
    result = box.replay_here("reproduced", "--env", "OTHER_RELEASE=1", python=python)
    assert "no record of the model acme/second" in result["notes"][0]


def test_another_machine_fetches_from_its_own_endpoint(box, hub, python, tmp_path):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    (tmp_path / "far").mkdir()
    with Hub() as mirror, machines.sshd(
        tmp_path / "far", variables=f"HF_ENDPOINT={mirror.url} HF_HOME={tmp_path}/far/hf"
    ) as env:
        mirror.publish("acme/tiny", FILES)
        hub.requests.clear()
        box.replay_here("reproduced", "--on", "ssh://far", python=python, env=env)
        assert (mirror.downloads(), hub.requests) == (["model.bin"], [])


def test_max_download_is_enforced_before_any_request(box, hub, python, replay):
    box.capture(LOAD, FAIL, python=python, flags=["--no-check"])
    assert "7.0 kB, over the limit of 5.0 kB" in replay("inconclusive", "--max-download", "5kB")["reason"]
    assert hub.requests == []


def test_a_download_above_two_gigabytes_needs_confirmation(box, hub, python, tmp_path):
    box.capture(LOAD, "raise ValueError", python=python, flags=["--no-check"])
    (blob,) = (tmp_path / "reporter").glob("hub/models--*/blobs/*")
    blob.chmod(0o600)
    os.truncate(blob, 3_000_000_000)
    box.capture(LOAD, "raise ValueError", python=python, flags=["--no-check"])
    hub.requests.clear()
    env = {"HF_HOME": str(tmp_path / "maintainer"), "REPROBOX_CACHE": str(tmp_path / "cache")}
    for answer, asks_hub in (("n", False), ("y", True)):
        ours, theirs = pty.openpty()
        os.write(ours, f"{answer}\n".encode())
        done = box.run("replay", "bug.tgz", "--here", "--python", python, env=env, status=125, stdin=theirs)
        os.close(ours)
        os.close(theirs)
        assert "Download 3.0 GB?" in done.stderr
        assert bool(hub.requests) == asks_hub


@pytest.mark.slow
def test_a_dataset_with_the_real_library(box, hub, environment, tmp_path):
    python = environment("datasets")
    rows = "text,label\n" + "".join(f"row {i},{i % 2}\n" for i in range(30))
    hub.publish("acme/reviews", {"README.md": b"# Reviews", "train.csv": rows.encode()})
    cells = ["import datasets\ndata = datasets.load_dataset('acme/reviews')", "data['train'][len(data['train'])]"]
    for cache in ("after-cold", "after-warm"):
        assert box.capture(*cells, python=python, flags=["--no-check"])["hub"][0]["kind"] == "dataset"
        env = {"HF_HOME": str(tmp_path / "maintainer"), "REPROBOX_CACHE": str(tmp_path / cache)}
        assert "30" in box.replay_here(python=python, env=env)["failure"]["message"]


@pytest.mark.timeout(600)
def test_a_public_tokenizer_on_real_releases(box, environment, tmp_path):
    captured = box.capture(
        "from transformers import AutoTokenizer",
        "tok = AutoTokenizer.from_pretrained('sentence-transformers/all-MiniLM-L6-v2')",
        "tok.batch_encode_plus(['good film', 'bad film'], padding=True)",
        python=environment("transformers==5.2.0"),
        flags=["--no-check"],
        env={"HF_HOME": str(tmp_path / "reporter")},
    )
    assert captured["size"] < 20_000
    env = {"HF_HOME": str(tmp_path / "maintainer"), "REPROBOX_CACHE": str(tmp_path / "cache")}
    assert "network" in box.replay("reproduced", env=env)["isolation"]["isolated"]
    box.replay("passed", "--with", "transformers==4.57.6", env=env)
