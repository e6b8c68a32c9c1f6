"""Attaching and fetching, against mocks of GitHub, GitLab and Jira."""

import os
import pty
import subprocess
import sys

import pytest

from support import until
from trackers import TOKEN, GitHub, GitLab, JiraCloud, JiraDataCenter, Server

HERE = ("--here", "--python", sys.executable)


@pytest.fixture(params=[GitHub, GitLab, JiraCloud, JiraDataCenter])
def tracker(request, box):
    with request.param() as server:
        box.env.update(server.env)
        yield server


@pytest.fixture
def github(box):
    with GitHub() as server:
        box.env.update(server.env)
        yield server


@pytest.fixture
def bug(box):
    return box.capture("raise ValueError('x\\n/close\\n```\\n/merge\\n{noformat}')", flags=["--no-check"])


def attach(box, url, *flags, **options):
    return box.json("attach", "bug.tgz", url, "--yes", *flags, **options)


def test_a_bundle_is_attached_and_found_among_many_pages_of_comments(box, tracker, bug):
    tracker.posts[1] += ["Me too."] * 230
    assert box.json("attach", "bug.tgz", tracker.issue, "--dry-run")["status"] == "planned"
    refusal = box.run("attach", "bug.tgz", tracker.issue, status=2, stdin=subprocess.DEVNULL)
    assert "hint: pass --yes to post" in refusal.stderr
    assert all(request.command == "GET" for request in tracker.requests)
    assert attach(box, tracker.issue)["delivery"] == ("inline" if type(tracker) is GitHub else "upload")
    assert attach(box, tracker.issue)["status"] == "already"
    tracker.posts[1] += ["Any news?"] * 3
    assert len(tracker.posts[1]) == 235
    assert box.json("inspect", tracker.issue)["digest"] == bug["digest"]
    assert box.json("verify", tracker.issue, env=dict.fromkeys(tracker.env, ""))["verified"]


def test_a_new_issue_includes_its_own_url(box, tracker, bug):
    posted = attach(box, tracker.project, "--new", "--form", "pytorch")
    assert attach(box, tracker.project, "--new")["status"] == "already"
    (text,) = tracker.posts[2]
    assert f"reprobox replay {posted['issue']}" in text
    assert "Describe the bug" in text
    box.replay_here(bundle=posted["issue"])


def test_a_result_is_posted_once_with_its_receipt(box, tracker, bug):
    attach(box, tracker.issue)
    for _ in range(2):
        box.replay_here("reproduced", "--record", "--comment", "--yes", bundle=tracker.issue)
    assert len(tracker.posts[1]) == 3
    assert len(box.json("inspect", tracker.issue)["receipts"]) == 1
    assert "needs an issue" in box.run("replay", "bug.tgz", "--comment", status=2).stderr


@pytest.mark.parametrize("faults", [[(429, False), (403, False)], [(502, False)], [(502, True)]])
def test_transient_errors_are_retried_without_duplicate_posts(box, tracker, bug, faults):
    tracker.faults = list(faults)
    attach(box, tracker.issue)
    assert (len(tracker.posts[1]), tracker.faults) == (2, [])


def test_refusals_name_the_cause_and_lose_nothing(box, tracker, bug):
    variable = next(name for name, value in tracker.env.items() if value == TOKEN)
    stderr = box.run("attach", "bug.tgz", tracker.issue, "--yes", env={variable: "wrong"}, status=2).stderr
    assert f"the token from {variable} was not accepted" in stderr
    assert "still in bug.tgz" in stderr
    assert "404" in box.run("attach", "bug.tgz", tracker.issue + "9", "--yes", status=2).stderr
    assert "has no bundle" in box.run("inspect", tracker.issue, status=2).stderr


def test_a_token_goes_only_to_its_own_host(box, tracker, bug):
    elsewhere = {name: "https://other.example" for name, value in tracker.env.items() if value == tracker.url}
    assert "was not sent" in box.run("attach", "bug.tgz", tracker.issue, "--yes", env=elsewhere, status=2).stderr
    assert not any("Authorization" in request.headers for request in tracker.requests)


def test_a_redirect_to_storage_drops_the_token(box, bug):
    with JiraCloud() as jira, Server() as storage:
        box.env.update(jira.env)
        attach(box, jira.issue)
        jira.storage = storage
        box.run("verify", jira.issue)
    assert [request.headers.get("Authorization") for request in storage.requests] == [None]


def test_a_long_report_is_truncated_with_a_notice(box, tracker):
    box.capture("x = 1  # " + "long " * 300_000, "1 / 0", flags=["--no-check"])
    attach(box, tracker.issue)
    assert "truncated to fit the tracker's size limit" in tracker.posts[1][1]
    assert "ZeroDivisionError" in tracker.posts[1][1]


def test_a_large_bundle_is_attached_by_hand_and_checked_against_its_digest(box, github, bug):
    other = (box.folder / "bug.tgz").read_bytes()
    (box.folder / "noise.bin").write_bytes(os.urandom(80_000))
    box.capture("1 / 0", flags=["--include", "noise.bin"])
    assert "drag bug.tgz into a new comment" in attach(box, github.issue)["instructions"]
    assert "no bundle yet" in box.run("inspect", github.issue, status=2).stderr
    github.posts[1].append(f"[bug.tgz]({github.url}/user-attachments/files/1/bug.tgz)")
    github.files["bug.tgz"] = other
    assert bug["digest"] in box.run("inspect", github.issue, status=2).stderr
    github.files["bug.tgz"] = (box.folder / "bug.tgz").read_bytes()
    assert box.json("inspect", github.issue)["failure"]["type"] == "ZeroDivisionError"
    assert box.json("pull", f"{github.url}/stored/bug.tgz")["path"] == "bug.reprobox.tar.gz"


def answering(box, answer, *args):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    with box.start(*args, stdin=terminal) as command:
        return "".join(command.communicate(timeout=60))


def test_the_user_confirms_a_post_and_chooses_among_several_bundles(box, github, bug):
    assert "nothing was posted" in answering(box, b"\n", "attach", "bug.tgz", github.issue)
    assert "Posted" in answering(box, b"y\n", "attach", "bug.tgz", github.issue)
    box.capture("1 / 0", flags=["--attach", github.issue, "--yes"])
    assert "--pick" in box.run("inspect", github.issue, status=2, stdin=subprocess.DEVNULL).stderr
    assert box.json("inspect", github.issue, "--pick", "1")["digest"] == bug["digest"]
    assert "ZeroDivisionError" in answering(box, b"2\n", "inspect", github.issue)


def test_ssh_signatures(box, github, tmp_path):
    for name in ("mine", "other"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    other_user = {"REPROBOX_HOME": str(tmp_path / "other-user"), "GITHUB_API_URL": f"{github.url}/api/v3"}
    agent = {"SSH_AUTH_SOCK": str(tmp_path / "a")}
    with subprocess.Popen(["ssh-agent", "-D", "-a", tmp_path / "a"], stdout=subprocess.DEVNULL) as running:
        try:
            until((tmp_path / "a").exists, "the agent listens")
            subprocess.run(["ssh-add", "-q", tmp_path / "mine"], env={**os.environ, **agent}, check=True)
            for key in (tmp_path / "mine", tmp_path / "mine.pub", "agent"):
                box.capture("1 / 0", flags=["--ssh-key", key], env=agent)
                assert box.json("verify", "bug.tgz", "--key", tmp_path / "mine.pub", env=other_user)["trusted"]
        finally:
            running.terminate()
    plain = box.json("verify", "bug.tgz", env=other_user)
    assert (plain["intact"], plain["trusted"]) == (True, False)
    github.keys = [(tmp_path / "other.pub").read_text()]
    assert box.json("verify", "bug.tgz", "--signer", "github:someone", env=other_user, status=1)["intact"]
    github.keys.append((tmp_path / "mine.pub").read_text())
    box.run("verify", "bug.tgz", "--signer", "github:someone", env=other_user)
    box.run("key", "trust", "github:someone", env=other_user)
    assert box.json("verify", "bug.tgz", env=other_user)["trusted"]
