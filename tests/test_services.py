"""The workflow from capture to comment on a real Gitea, and real registries with unmodified cosign and oras."""

import os
import subprocess

import pytest

import services
from machines import program
from support import ROOT

HOSTILE = "``` ```` </details> <script>alert(1)</script> @maintainer #1 {code} \\x1b[31m\\n/close\\n| a |"


@pytest.fixture(scope="module")
def gitea():
    with services.gitea() as server:
        yield server


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with services.registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


@pytest.fixture
def maintainer(gitea, tmp_path):
    return {**gitea.as_user("maintainer"), "REPROBOX_HOME": str(tmp_path / "maintainer")}


@pytest.mark.parametrize("private", [False, True])
def test_from_the_kernel_to_the_comment(box, index, environment, start_kernel, gitea, maintainer, private):
    issue = gitea.project(f"loop-{private}", private) + "/issues/1"
    python = environment("ipykernel")
    subprocess.run(
        ["uv", "pip", "install", "-q", "--python", python, "toy==3.0.0"], env={**os.environ, **index.env}, check=True
    )
    kernel = start_kernel(python, **gitea.as_user("reporter"))
    kernel.run("import toy\ntoy.fit()")
    asked = kernel.run(f"%reprobox --attach {issue}").stdout
    assert "This would be posted to" in asked
    assert "Nothing was posted" in asked
    assert "Posted" in kernel.answer(f"%reprobox --attach {issue}", "y").stdout
    # The reporter has no write access, and the issue is not theirs.
    (comment,) = gitea.api("maintainer", f"/repos/maintainer/loop-{private}/issues/1/comments")
    assert "as base64" in comment["body"]

    box.run("inspect", issue, status=2 if private else 0)
    box.replay("reproduced", bundle=issue, env=maintainer)
    assert box.json("bisect", issue, "--record", "--comment", "--yes", env=maintainer)["first_bad"] == "2.10.0"
    comments = gitea.api("maintainer", f"/repos/maintainer/loop-{private}/issues/1/comments")
    assert "toy 2.10.0 is the first release that fails" in comments[1]["body"]
    (receipt,) = box.json("inspect", issue, env=gitea.as_user("reporter"))["receipts"]
    assert receipt["signer"]["id"] == box.json("key", env=maintainer)["id"]


def test_markup_in_a_bundle_is_escaped_in_the_issue(box, gitea):
    project = gitea.project("hostile")
    box.capture(f"import sys\nprint('{HOSTILE}', file=sys.stderr)\nraise ValueError('{HOSTILE}')")
    posted = box.json("attach", "bug.tgz", project, "--new", "--yes", env=gitea.as_user("reporter"))
    assert posted["delivery"] == "upload"
    body = gitea.api("maintainer", "/repos/maintainer/hostile/issues/2")["body"]
    page = gitea.render(body)
    assert page.count("<details") == page.count("</details>") == body.count("<details><summary>")
    assert "<script" not in page
    assert '/maintainer"' not in page
    assert "&lt;script&gt;" in page


def test_a_large_bundle_is_attached_through_a_registry_that_needs_credentials(box, gitea, maintainer, tmp_path):
    issue = gitea.project("large") + "/issues/1"
    (box.folder / "noise.bin").write_bytes(os.urandom(80_000))
    bundle = box.capture("1 / 0", flags=["--include", "noise.bin"])
    reference = gitea.url.partition("//")[2] + "/reporter/bugs"
    assert "denied" in box.run("push", "bug.tgz", reference, status=2).stderr.lower().replace("unauthorized", "denied")
    reporter = {**gitea.as_user("reporter"), **gitea.docker_config(tmp_path, "reporter")}
    assert (
        box.json("attach", "bug.tgz", issue, "--yes", "--registry", reference, env=reporter)["delivery"] == "registry"
    )
    assert box.json("inspect", issue, env=maintainer)["digest"] == bundle["digest"]


def test_cosign_and_oras_accept_a_pushed_bundle(box, registry, tmp_path):
    digest = box.capture("1 / 0")["digest"]
    box.replay_here("reproduced", "--record", env={"REPROBOX_HOME": str(tmp_path / "other")})
    pushed = box.json("push", "bug.tgz", f"{registry}/bugs:one")["reference"]
    for home, accepted in ((box.env["REPROBOX_HOME"], True), (str(tmp_path / "other"), False)):
        key = box.write("key.pub", box.run("key", env={"REPROBOX_HOME": home}).stdout)
        verify = [program("cosign"), "verify", "--key", key, "--insecure-ignore-tlog", pushed]
        done = subprocess.run(verify, capture_output=True, text=True, check=False)
        assert (done.returncode == 0) == accepted, done.stderr
    copy = [program("oras"), "cp", "-r", "--from-plain-http", "--to-plain-http", pushed, f"{registry}/copies:two"]
    subprocess.run(copy, check=True, capture_output=True)
    pulled = box.json("pull", f"{registry}/copies:two")
    assert (pulled["digest"], pulled["receipts"]) == (digest, 1)
    box.run("verify", pulled["path"])
    box.replay_here(bundle=f"{registry}/copies:two")


@pytest.mark.slow
def test_the_report_and_the_comment_in_a_browser(box, gitea, maintainer, environment):
    from playwright.sync_api import sync_playwright

    issue = gitea.project("arrays") + "/issues/1"
    notebook = ROOT / "examples" / "numpy-ragged-array" / "notebook.py"
    python = environment("numpy==2.2.6", versions=["3.10"])
    box.run(
        "capture",
        notebook,
        "--python",
        python,
        "-o",
        "bug.tgz",
        "--attach",
        issue,
        "--yes",
        env=gitea.as_user("reporter"),
    )
    box.replay("reproduced", "--each", "numpy==1.23.5", "--each", "latest", "--record", env=maintainer)
    box.run("bisect", "bug.tgz", "--good", "1.22", "--record", "--comment", "--issue", issue, "--yes", env=maintainer)
    box.run("export", "bug.tgz", "--format", "html", "-o", "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(
            viewport={"width": 1050, "height": 700}
        )
        for address, picture in (((box.folder / "report.html").as_uri(), "report.png"), (issue, "gitea.png")):
            page.goto(address)
            assert page.get_by_text("numpy 1.24.0 is the first release that fails").first.is_visible()
            page.screenshot(path=ROOT / "build" / picture, full_page=True)
