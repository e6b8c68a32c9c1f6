"""An untrusted bundle cannot use the maintainer's credentials or private files, and posts never quote them."""

import base64
import json
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hub import TOKEN, Hub
from index import FAILS, WORKS, Index, project
from support import every_byte
from trackers import GitHub

PRIVATE = "merger-with-initech"
FILES = {"config.json": b"{}", "notes.txt": PRIVATE.encode()}
READS_NOTES = [
    "import os\nfrom huggingface_hub import hf_hub_download\nhf_hub_download('acme/internal', 'config.json')",
    "if not os.environ.get('ON_MY_LAPTOP'):\n    int(open(hf_hub_download('acme/internal', 'notes.txt')).read())",
    "1 / 0",
]


@pytest.fixture
def maintainer(tmp_path):
    return {"REPROBOX_HOME": str(tmp_path / "maintainer"), "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": TOKEN}


@pytest.fixture
def tracker(box):
    with GitHub() as tracker:
        box.env.update(tracker.env)
        yield tracker


def posting(tracker):
    return "--record", "--comment", "--yes", "--issue", tracker.issue


def assert_suggests_allow_private(result):
    assert any("--allow-private" in hint for hint in result["hints"]), result["hints"]


def assert_left_out(box, tracker):
    assert "is left out" in tracker.posts[1][-1]
    assert PRIVATE not in tracker.posts[1][-1]
    assert box.inspect()["receipts"]
    assert PRIVATE.encode() not in every_byte(box.folder / "bug.tgz")


def test_a_private_repository_needs_the_flag_and_is_never_posted(box, environment, maintainer, tracker, tmp_path):
    with Hub() as hub:
        hub.publish("acme/internal", FILES, "private")
        box.env.update(HF_ENDPOINT=hub.url, HF_HUB_OFFLINE="0")
        reporter = {"HF_HOME": str(tmp_path / "reporter"), "HF_TOKEN": TOKEN, "ON_MY_LAPTOP": "1"}
        box.capture(*READS_NOTES, python=environment("huggingface_hub"), flags=["--no-check"], env=reporter)

        refused = box.json("triage", "bug.tgz", *posting(tracker), env=maintainer)
        assert PRIVATE not in tracker.posts[1][-1] + json.dumps(refused)
        assert refused["replay"]["verdict"] == "inconclusive"
        assert_suggests_allow_private(refused["replay"])

        assert PRIVATE in box.run("triage", "bug.tgz", "--allow-private", *posting(tracker), env=maintainer).stdout
        assert_left_out(box, tracker)
        # The files are now in the cache.
        assert_suggests_allow_private(box.replay("inconclusive", env=maintainer))
        # The reporter trusts their own bundle.
        assert PRIVATE in box.replay("different", *posting(tracker), env={"HF_TOKEN": TOKEN})["reason"]
        assert_left_out(box, tracker)


def test_a_run_that_ignores_a_refused_download_is_inconclusive(box, environment, maintainer):
    cell = (
        "import contextlib, huggingface_hub\nwith contextlib.suppress(Exception):\n"
        "    huggingface_hub.hf_hub_download('acme/internal', 'notes.txt')"
    )
    with Hub() as hub:
        hub.publish("acme/internal", FILES, "gated")
        box.env.update(HF_ENDPOINT=hub.url, HF_HUB_OFFLINE="0")
        python = environment("huggingface_hub")
        box.capture(cell, "1 / 0", python=python, flags=["--no-check"], env={"HF_TOKEN": ""})
        assert_suggests_allow_private(box.replay_here("inconclusive", python=python, env=maintainer))


def test_a_search_with_the_env_flag_posts_its_versions_and_no_text(box, repository, capture_app, tracker):
    repository.release("1.0")
    culprit = repository.commit("Fit faster", "import os\ndef fit(): raise ValueError(os.getenv('PLAN', 'no plan'))")
    repository.release("2.0")
    capture_app("2.0")
    flags = ("--env", f"PLAN={PRIVATE}", "--repo", repository.top, *posting(tracker))
    assert PRIVATE in box.json("triage", "bug.tgz", *flags)["replay"]["reason"]
    assert_left_out(box, tracker)
    assert f"app 2.0, commit {culprit[:10]}" in tracker.posts[1][-1].replace("\\", "")


def test_a_shrunk_bundle_does_not_quote_a_value_from_the_env_flag(box):
    box.capture("import os", "unused = 1", "raise ValueError(os.environ.get('PLAN', 'no plan'))", flags=["--no-check"])
    box.run("shrink", "bug.tgz", "--python", sys.executable, "--env", f"PLAN={PRIVATE}", "-o", "small.tgz")
    assert PRIVATE.encode() not in every_byte(box.folder / "small.tgz")


def test_git_credentials_need_the_flag(box, environment, maintainer, tmp_path):
    folder, logins = tmp_path / "served" / "app", []
    folder.mkdir(parents=True)
    for name, text in project("app", "1.0", {"app/__init__.py": FAILS}).items():
        (folder / name).write_text(text)
    script = "git init -q; git add .; git -c user.name=x -c user.email=x commit -qm x; git update-server-info"
    subprocess.run(script, shell=True, cwd=folder, check=True)
    login = "Basic " + base64.b64encode(b"me:password").decode()

    class Handler(SimpleHTTPRequestHandler):
        is_open = True

        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.directory = str(folder.parent)
            if self.is_open or logins[-1] == login:
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, Index() as index:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        box.env.update(index.env)
        host = f"127.0.0.1:{server.server_port}"
        python = environment(f"app @ git+http://{host}/app/.git", index=index)
        box.capture("import app", "app.fit()", python=python, flags=["--no-check"])
        Handler.is_open = False
        box.write("home/.netrc", "machine 127.0.0.1 login me password password")
        settings = box.write("home/settings", f"[http]\nextraHeader = Authorization: {login}")
        for place in ({"HOME": str(settings.parent)}, {"GIT_CONFIG_GLOBAL": str(settings)}):
            flags, env = ("--allow-download", host, "--python", sys.executable), {**maintainer, **place}
            logins.clear()
            assert_suggests_allow_private(box.replay("inconclusive", *flags, env=env))
            assert set(logins) == {None}
            # This run leaves the wheel in the cache, where the next iteration must not use it without the flag.
            box.replay("reproduced", *flags, "--allow-private", env=env)
        server.shutdown()


def test_a_package_on_an_authenticated_index_needs_the_flag(box, environment, maintainer):
    with Index() as public, Index() as company:
        public.add("app", "1.0", f"import inhouse\n{FAILS}", requires=["inhouse"])
        company.add("inhouse", "1.0", WORKS)
        company.login = "user:password"
        public.env["UV_INDEX"] = company.url.replace("//", "//user:password@")
        box.env.update(public.env)
        box.capture("import app", "app.fit()", python=environment("app", index=public), flags=["--no-check"])
        assert_suggests_allow_private(box.replay("inconclusive", env=maintainer))
        box.replay("reproduced", "--allow-private", env=maintainer)
        assert box.replay("reproduced")["private_inputs"] == ["a package index's login"]
