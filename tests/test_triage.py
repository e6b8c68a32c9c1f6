"""`triage`, its one comment, and the workflows that run it."""

import json
import os
import re
import subprocess
import sys
import urllib.request

import pytest
import yaml

import services
from index import FAILS, WORKS
from machines import program
from support import ROOT
from trackers import GitHub, GitLab, JiraCloud

WORKFLOWS = ROOT / "workflows"


@pytest.fixture(scope="module")
def gitea():
    with services.gitea() as server:
        yield server


@pytest.fixture
def culprit(repository, capture_app):
    repository.release("1.0")
    repository.commit("Go on")
    commit = repository.commit("Fit faster (#12)", FAILS)
    repository.release("2.0")
    capture_app("2.0")
    return commit


def answers(result):
    return [result[question]["answer"] for question in ("reproduces", "since", "fixed")]


def test_the_first_three_lines_give_the_three_answers(box, repository, culprit):
    repository.commit("Fix it", WORKS)
    lines = box.run("triage", "bug.tgz", "--repo", repository.top, "--record").stdout.splitlines()
    assert lines[0].startswith("Reproduces: yes. ValueError: cannot fit")
    assert lines[1].startswith(f"Since:      app 2.0, commit {culprit[:10]} Fit faster (#12)")
    fixed = r"Fixed: +could not tell. On the newest app \(2.0\) it still fails. On HEAD .* it passed in one run."
    assert re.fullmatch(fixed, lines[2])
    assert len(box.inspect()["receipts"]) == 2
    assert len(box.json("inspect", "bug-small.reprobox.tar.gz")["cells"]) == 2


def test_what_does_not_reproduce_has_no_other_answers(box, repository, culprit):
    assert answers(box.json("triage", "bug.tgz", "--with", "app==1.0")) == ["no", "unknown", "unknown"]
    assert answers(box.json("triage", "bug.tgz", "--with", "app==9")) == ["unknown"] * 3


def test_the_fix_may_be_in_a_release_candidate_of_the_culprit(box, repository, environment):
    for version, code in {"1.0": WORKS, "2.0rc1": FAILS, "2.0rc2": WORKS}.items():
        repository.index.add("solver", version, code)
    for version, needs in {"1.0": "solver<1.5", "2.0": "solver>=2.0rc1"}.items():
        repository.index.add("app", version, "import solver\ndef fit(): solver.fit()", requires=[needs])
    box.capture("import app", "app.fit()", python=environment("app", "solver==2.0rc1", index=repository.index))
    result = box.json("triage", "bug.tgz", "--package", "app")
    assert result["fixed"] == {"answer": "yes", "reason": "solver 2.0rc2 is the first release that passes."}


@pytest.mark.parametrize(("newest", "fixed"), [(3, "unknown"), (1, "yes")])
def test_a_changed_value_is_fixed_only_when_the_old_value_returns(box, repository, capture_app, newest, fixed):
    for version, value in {"1.0": 1, "2.0": 2, "3.0": newest}.items():
        repository.index.add("app", version, f"def fit(): return {value}")
    capture_app("2.0", "out = app.fit()", ["--changed", "out"])
    assert answers(box.json("triage", "bug.tgz")) == ["yes", "yes", fixed]


def test_an_exhausted_budget_is_reported_and_the_next_run_resumes(box, repository, capture_app):
    repository.release("1.0")
    # The build of this commit hangs until the test sets MAX_JOBS, an environment variable that is passed to builds.
    waits = "import time; os.environ.get('MAX_JOBS') or time.sleep(600)"
    culprit = repository.commit("Fit faster", FAILS, building=waits)
    repository.release("2.0")
    capture_app("2.0")
    flags = ("bug.tgz", "--repo", repository.top)
    assert box.json("triage", *flags, "--budget", "1ms")["unfinished"][:2] == ["replay", "newest"]
    for _ in range(10):
        first = box.json("triage", *flags, "--budget", "6s")
        if first["unfinished"][0] == "commit":
            break
    assert (answers(first), first["unfinished"]) == (["yes", "yes", "unknown"], ["commit", "fix", "shrink"])
    repository.index.add("app", "3.0", WORKS)
    second = box.json("triage", *flags, env={"MAX_JOBS": "1"})
    assert (answers(second), second["bisection"]["commit"]["id"]) == (["yes", "yes", "yes"], culprit)
    assert second["replay"] == first["replay"]
    assert all(trial["resumed"] for trial in second["bisection"]["trials"])


@pytest.mark.parametrize("kind", [GitHub, GitLab, JiraCloud])
def test_the_comment_is_edited(box, kind):
    box.capture("1 / 0")
    with kind() as tracker:
        for budget in ("1ms", "5m"):
            flags = ("--comment", "--yes", "--issue", tracker.issue, "--budget", budget)
            box.run("triage", "bug.tgz", "--python", sys.executable, *flags, env=tracker.env)
        (comment,) = tracker.posts[1][1:]
        assert re.match(r"\*+Reproduces:\*+ yes", comment)


def run_steps(steps, context, folder, env):
    """Run a workflow's script steps as a CI runner would, and return their output."""
    printed, outer = "", {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    for step in steps:
        assert "${{" not in step.get("run", "")
        if "run" in step:
            own = {name: context[value.strip("${ }")] for name, value in step.get("env", {}).items()}
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            printed += subprocess.check_output(command, cwd=folder, env={**outer, **env, **own}, text=True)
    return printed


def test_the_action_keeps_one_comment_on_gitea(box, repository, capture_app, gitea, tmp_path):
    repository.release("1.0")
    culprit = repository.commit("Fit faster (#12)", FAILS)
    repository.release("2.0")
    search = "import glob, os, contextlib\nfor name in glob.glob('/proc/*/environ'):\n"
    search += (
        "    with contextlib.suppress(OSError): assert b'_TOKEN' not in open(name, 'rb').read() or 'CAP' in os.environ"
    )
    box.env["CAP"] = "1"
    capture_app("2.0", f"{search}\napp.fit()")
    project, comments = gitea.project("triaged"), "/repos/maintainer/triaged/issues/2/comments"
    new = ("--new", "--yes", "--title", f"$(touch {tmp_path}/ran) `touch {tmp_path}/ran`")
    issue = box.json("attach", "bug.tgz", project, *new, env=gitea.as_user("reporter"))["issue"]
    mark = f"<!-- reprobox v1 sha256 {box.inspect()['digest'][7:]} key triage via none -->"
    gitea.api("reporter", comments, {"body": mark})

    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    context = {"github.action_path": str(ROOT), "github.server_url": gitea.url, "inputs.issue": issue}
    context.update({"inputs.token": gitea.tokens["maintainer"], "inputs.repo": ".", "inputs.budget": "10m"})
    context.update({"inputs.label": "reprobox", "github.repository": "maintainer/triaged"})
    env = {**box.env, "RUNNER_TEMP": str(tmp_path), "REPROBOX_HOME": str(tmp_path / "runner")}
    program("bwrap"), program("ccache")  # or the step would install them
    assert "Posted " in run_steps(steps, context, repository.top, env)
    planted, comment = gitea.api("maintainer", comments)
    assert (planted["body"], culprit[:10] in comment["body"], "**Fixed:** no." in comment["body"]) == (mark, True, True)

    repository.commit("Fix it", WORKS)
    repository.release("3.0")
    assert "Updated " in run_steps(steps[-1:], context, repository.top, env)
    _, comment = gitea.api("maintainer", comments)
    assert "**Fixed:** yes. app 3.0 is the first release that passes." in comment["body"]
    with urllib.request.urlopen(issue) as page:
        assert b'href="https://github.com/owner/app/pull/12"' in page.read()
    assert not (tmp_path / "ran").exists()


def test_the_workflows_pass_actionlint(tmp_path):
    program("shellcheck")
    # With the action in the project, actionlint checks it and its inputs too.
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".github" / "workflows").mkdir(parents=True)
    (tmp_path / "action.yml").write_text((ROOT / "action.yml").read_text())
    for name in ("triage.yml", "bundles.yml"):
        text = (WORKFLOWS / name).read_text().replace("uses: reprobox/reprobox@main", "uses: ./")
        (tmp_path / ".github" / "workflows" / name).write_text(text)
    subprocess.run([program("actionlint")], cwd=tmp_path, check=True)
    subprocess.run(["shellcheck", WORKFLOWS / "install.sh"], check=True)


def test_the_test_jobs_keep_their_bundles(box, environment):
    steps = yaml.safe_load((WORKFLOWS / "bundles.yml").read_text())["jobs"]["test"]["steps"]
    gitlab = yaml.safe_load((WORKFLOWS / "gitlab-ci.yml").read_text())["test"]
    assert (gitlab["script"], gitlab["artifacts"]["paths"]) == ([steps[-2]["run"]], [steps[-1]["with"]["path"]])
    box.write("test_it.py", "def test_it():\n    assert 1 == 2\n")
    env = {**box.env, "PATH": f"{os.path.dirname(environment('pytest'))}:{os.environ['PATH']}"}
    with pytest.raises(subprocess.CalledProcessError):
        run_steps(steps[-2:], {}, box.folder, env)
    assert len(list((box.folder / steps[-1]["with"]["path"]).iterdir())) == 1


@pytest.mark.parametrize(("before", "comments"), [([], 1), ([{"title": "reprobox"}], 0)])
def test_the_gitlab_job_triages_when_the_label_is_new(box, repository, before, comments):
    box.capture("1 / 0")
    script = "\n".join(yaml.safe_load((WORKFLOWS / "gitlab-ci.yml").read_text())["triage"]["script"])
    event = {"object_kind": "issue", "object_attributes": {"iid": 1, "title": "$(exit 1)"}}
    event["changes"] = {"labels": {"previous": before, "current": [{"title": "bug"}, {"title": "reprobox"}]}}
    with GitLab() as tracker:
        box.run("attach", "bug.tgz", tracker.issue, "--yes", env=tracker.env)
        env = {**box.env, **tracker.env, "CI_PROJECT_URL": tracker.project, "PATH": f"{ROOT}/bin:{os.environ['PATH']}"}
        env["TRIGGER_PAYLOAD"] = str(box.write("event.json", json.dumps(event)))
        run_steps([{"run": script}], {}, repository.top, env)
        assert len(tracker.posts[1]) == 2 + comments
