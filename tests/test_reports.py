"""`triage` of reports that have no bundle, and of many at once."""

import json
import sys

import pytest
import yaml

import machines
import services
from conftest import validate
from index import WORKS, Index
from support import ROOT
from test_triage import WORKFLOWS, answers, run_steps
from trackers import GitHub, GitLab, JiraCloud, JiraDataCenter, Server

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
FAILS = "def fit():\n    raise ValueError('cannot fit')"
REPORT = "```python\nimport app\napp.fit()\n```\nValueError: cannot fit\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 2, in <module>\n    app.mean([1])\nKeyError: 3'
LIBRARY = """
from app import models
def check(rows):
    if not rows: raise KeyError("there are no rows")
def mean(rows): return {mean}
class Table:
    def __repr__(self): raise TypeError("a table cannot be printed")
"""


@pytest.fixture(scope="module")
def gitea():
    with services.gitea() as server:
        yield server


def publish(index, version, code, mean="sum(rows) / len(rows)", date="2020-01-01"):
    files = {"app/__init__.py": f"{code}\n{LIBRARY.format(mean=mean)}", "app/models.py": "class Forest: pass"}
    index.add("app", version, files=files, date=date)


@pytest.fixture
def releases(box):
    """An index on which app 2.0 introduced two bugs."""
    with Index() as index:
        box.env.update(index.env)
        publish(index, "1.0", WORKS)
        publish(index, "2.0", FAILS, mean="sum(rows)", date="2021-01-01")
        yield index


def table(box, *args, **options):
    result = json.loads(box.run("triage", "--json", *args, **options).stdout)
    validate("triages", result)
    return result


def test_a_text_report_becomes_an_untrusted_bundle(box, releases):
    publish(releases, "3.0", WORKS, date="2022-01-01")
    text = "# Fit fails\r\nWith app 2.0:\r\n\r\n    >>> Forest()\r\n    <Forest>\r\n    >>> os.sep and fit()\r\n"
    (box.folder / "report.md").write_text(text + "\r\nIt says `ValueError: cannot fit`.", encoding="utf-16")
    lines = box.run("triage", "report.md", "--package", "app").stdout.splitlines()
    assert [line.split(".")[0] for line in lines[:3]] == ["Reproduces: yes", "Since:      app 2", "Fixed:      yes"]
    imports = "import os; from app import fit; from app.models import Forest"
    assert f"Repaired Added missing imports: {imports}." in [" ".join(line.split()) for line in lines], lines
    for bundle in ("report.reprobox.tar.gz", "report-small.reprobox.tar.gz"):
        box.replay("reproduced", bundle=bundle)
        refusal = box.run("replay", bundle, env={"REPROBOX_SANDBOX": "none"}, status=2)
        assert "cannot fully sandbox untrusted code" in refusal.stderr
    assert "nothing was run" in box.run("triage", "report.md", env={"REPROBOX_SANDBOX": "none"}, status=2).stderr


def test_each_form_of_report(box, releases):
    releases.add("helper", "1.0", files={"aid/__init__.py": ""})
    texts = {
        "yes-header.py": "# /// script\n# dependencies = ['app<3', 'helper']\n# ///\nimport aid, app\napp.fit()\n",
        "yes-caught.md": "```\nimport app\ntry:\n    app.fit()\nexcept Exception as e:\n    print(e)\n```\n"
        "ValueError: cannot fit",
        "yes-printed.md": "TypeError: a table cannot be printed\n\nIn [1]: import app\nIn [2]: 1\nIn [3]: app.Table()",
        "yes-second.md": "```\nimport app\napp.check([])\napp.fit()  # ValueError: cannot fit\n```",
        "yes-assertion.txt": "The mean is wrong\n\nfrom app import *\nassert mean([1, 3]) == 2\n",
        "no-stated.md": f"A bug\napp 1.0, Python {PYTHON}, Linux\n```\nimport app\napp.mean([1])\n```\n{TRACEBACK}",
        "yes-warning.md": "A needless UserWarning\n```\nimport warnings\nwarnings.warn('too slow')\n```",
        "unknown-setup.py": "import app\napp.check([])\n",
        "unknown-name.md": "```\nimport app\napp.fit(df)\n```\nNameError: name 'df' is not defined",
        "unknown-file.md": "```\nimport app\na = open('my.csv')\napp.check(a)\n```\nKeyError: 'there are no rows'",
        "unknown-unwritten.md": "```\nimport app\nopen('out.csv', app.fit() or 'w')\nopen('out.csv')\n```\nKeyError: 1",
        "unknown-module.md": "```\nimport mine\nmine.go()\n```\nModuleNotFoundError: No module named 'mine'",
        "unknown-other.md": "```\nimport app\napp.fit()\n```\nKeyError: 'there are no rows'",
        "unknown-value.md": "The mean is wrong\n```\nimport app\nresult = app.mean([1, 3])\n```",
        "unknown-empty.md": "",
    }
    for name, text in texts.items():
        box.write(f"reports/{name}", text)
    (box.folder / "reports" / "unknown-damaged.reprobox.tar.gz").write_bytes(b"\x1f\x8b\x00")
    result = table(box, "reports", "--jobs", "2")
    reports = {each["source"].removeprefix("reports/"): each for each in result["reports"]}
    assert len(reports) == len(texts) + 1
    for name, report in reports.items():
        assert report["reproduces"]["answer"] == name.partition("-")[0], report
    assert [name for name, each in reports.items() if "error" in each] == sorted(reports)[1:3]
    assert "The code reads my.csv" in reports["unknown-file.md"]["reproduces"]["reason"]
    assert "The code reads" not in json.dumps(reports["unknown-unwritten.md"])
    requests = {"name": "defines df", "file": "my.csv", "module": "source code of mine", "value": "expected"}
    for name, asked in requests.items():
        assert asked in reports[f"unknown-{name}.md"]["text"]["ask"][0]
    assert result["duplicates"] == [[f"reports/yes-{name}" for name in ("caught.md", "header.py", "second.md")]]

    box.write("raises.md", "```\nimport app\nresult = 0\napp.check([])\n```")
    assert answers(box.json("triage", "raises.md", "--expect", "result == 2"))[0] == "unknown"
    value = box.json("triage", "reports/unknown-value.md", "--expect", "math.isclose(result, 2)")
    assert (answers(value), value["bisection"]["first_bad"]) == (["yes", "yes", "no"], "2.0")


def test_a_text_report_cannot_choose_an_index_a_host_or_a_flag(box, releases, tmp_path):
    with Server() as other_host:
        text = f"""--no-sandbox $(touch {tmp_path}/ran)
```
pip install --index-url {other_host.url}/simple app --no-sandbox {other_host.url}/a.whl "app @ git+{other_host.url}/a"
pip install app; touch {tmp_path}/ran
```
```python
# /// script
# dependencies = ["--index-url={other_host.url}", "app @ {other_host.url}/a.whl"]
# [tool.uv]
# index-url = "{other_host.url}/simple"
# ///
!touch {tmp_path}/ran
import app, contextlib, os, urllib.request
with contextlib.suppress(OSError): open("{tmp_path}/ran", "w")
with contextlib.suppress(OSError): urllib.request.urlopen("{other_host.url}")
token = "ghp_{"a1B2c3D4e5F6" * 3}"
app.fit()
```
ValueError: cannot fit, with Python version: {tmp_path}/ran
"""
        result = box.json("triage", box.write("report.md", text))
    assert (answers(result), other_host.requests) == (["yes", "yes", "no"], [])
    assert not (tmp_path / "ran").exists()
    assert "a1B2c3D4e5F6" not in box.run("inspect", "--json", result["text"]["bundle"]).stdout


def test_the_output_of_a_run_with_private_inputs_is_not_posted(box, releases):
    code = "import app, os\nraise ValueError('cannot fit this ' + os.environ['MINE'])"
    box.write("report.md", f"```\n{code}\n```\nValueError: cannot fit this")
    with GitHub() as tracker:
        flags = ("--env", "MINE=dromedary", "--comment", "--yes", "--issue", tracker.issue, "--budget", "5s")
        assert "dromedary" in box.run("triage", "report.md", *flags, env=tracker.env).stdout
        refusal = box.run("triage", "report.md", *flags, "--record", env=tracker.env, status=2)
        (comment,) = tracker.posts[1][1:]
    assert ("**Reproduces:** yes" in comment, "dromedary" in comment) == (True, False)
    assert "hint: run the command without --record" in refusal.stderr


def test_a_candidate_is_checked_against_all_reports(box, repository):
    for version, code in {"1.0": WORKS, "2.0": FAILS + "\ndef load(): pass"}.items():
        repository.index.add("app", version, code)
    repository.commit("Fix one, and break another", WORKS + "\ndef load(): raise OSError('cannot load this')")
    box.write("old.md", REPORT)
    box.write("new.md", "```\nimport app\napp.load()\n```\nOSError: cannot load this")
    result = table(box, "old.md", "new.md", "--with", repository.top)
    assert [each["with"]["change"] for each in result["reports"]] == ["fixes", "breaks"]
    assert [each["reproduces"]["answer"] for each in result["reports"]] == ["yes", "unknown"]


def test_ten_issues_give_one_table_and_a_fix_changes_one_comment(box, repository, gitea, environment, tmp_path):
    def release(version, broken):
        code = [f"def f{n}():\n    {f'raise ValueError({name!r})' if n in broken else 'pass'}" for n, name in bugs]
        repository.index.add("app", version, "\n".join(code), date=f"202{version[0]}-01-01")

    bugs = list(enumerate(["no rows", "no columns", "too wide", "too long", "too deep", "too late"]))
    release("1.0", ())
    release("2.0", range(6))
    project, issues = gitea.project("many"), "/repos/maintainer/many/issues"
    label = gitea.api("maintainer", "/repos/maintainer/many/labels", {"name": "reprobox", "color": "#00aabb"})["id"]
    texts = [f"```\nimport app\napp.f{n}()\n```\nValueError: {name}" for n, name in bugs[:4]]
    texts += [">>> from app import f1\n>>> [f1()]\nValueError: no columns", "It is slow.", "`app.f0(rows)` fails"]
    texts += ["```\nimport app\napp.f4() if rows else 0\n```\nValueError: too deep", "See below.", "See below."]
    for text in texts:
        number = gitea.api("reporter", issues, {"title": "A bug", "body": text})["number"]
        gitea.api("maintainer", f"{issues}/{number}/labels", {"labels": [label]})
    python = environment("app==2.0", f"unused; os_name == '{tmp_path.name}'", index=repository.index)
    for number, cell in ((10, "app.f5()"), (11, "1 / 0")):
        box.capture("import app", cell, python=python, flags=["--no-check"])
        box.run("attach", "bug.tgz", f"{project}/issues/{number}", "--yes", env=gitea.as_user("reporter"))

    def comments():
        every = gitea.api("maintainer", f"{issues}/comments?limit=50")
        ours = [each for each in every if each["user"]["login"] == "maintainer"]
        assert len({each["issue_url"] for each in ours}) == len(ours) == 10
        return {int(each["issue_url"].rpartition("/")[2]): each["body"] for each in ours}

    def changes(run):
        before = comments()
        run()
        return {number: body for number, body in comments().items() if body != before[number]}

    box.env.update(gitea.as_user("maintainer"))
    flags = (project, "--label", "reprobox", "--comment", "--yes", "--jobs", "2")
    printed = box.run("triage", *flags).stdout
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert {"#2 yes app 2.0 no A bug", "#7 could not tell - - A bug", "Duplicates #3, #6"} <= set(rows), printed
    assert "**Please add:** the code that defines rows" in comments()[9]
    assert table(box, project, "--label", "no-such-label")["reports"] == []

    # A nightly job may have no state from its previous run, except the comments.
    release("3.0", [0, 1, 3, 4, 5])
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1:]
    context = {"github.server_url": gitea.url, "github.repository": "maintainer/many", "inputs.label": "reprobox"}
    context.update({"inputs.token": gitea.tokens["maintainer"], "inputs.issue": "", "inputs.repo": ""})
    (tmp_path / "reprobox").symlink_to(ROOT / "bin")
    env = {**box.env, "RUNNER_TEMP": str(tmp_path), "REPROBOX_HOME": str(tmp_path / "runner")}
    changed = changes(lambda: run_steps(steps, {**context, "inputs.budget": "10m"}, box.folder, env))
    assert list(changed) == [4]
    assert "**Fixed:** yes. app 3.0 is the first release that passes." in changed[4]

    gitea.api("reporter", f"{issues}/9/comments", {"body": "Sorry:\n```\nrows = [1]\n```"})
    changed = changes(lambda: box.run("triage", *flags))
    assert (list(changed), "**Reproduces:** yes" in changed[9]) == ([9], True)


@pytest.mark.parametrize("kind", [GitHub, GitLab, JiraCloud, JiraDataCenter])
def test_every_tracker_lists_the_issues_with_a_label(box, kind):
    with kind() as tracker:
        tracker.labelled = {tracker.open("It is slow.") for _ in range(101)}
        result = table(box, tracker.project, "--label", "reprobox", "--budget", "1ns", env=tracker.env)
    assert [int(each["source"].replace("-", "/").rpartition("/")[2]) for each in result["reports"]] == [*range(2, 103)]


def test_the_scheduled_gitlab_job_triages_the_labelled_issues(box, repository):
    script = "\n".join(yaml.safe_load((WORKFLOWS / "gitlab-ci.yml").read_text())["triage"]["script"])
    with GitLab() as tracker:
        tracker.labelled = {1}
        env = {**box.env, **tracker.env, "CI_PROJECT_URL": tracker.project, "CI_PIPELINE_SOURCE": "schedule"}
        for _ in range(2):
            run_steps([{"run": f"PATH={ROOT}/bin:$PATH\n{script}"}], {}, repository.top, env)
        assert len(tracker.posts[1]) == 2
        assert [each.command for each in tracker.requests if each.command != "GET"] == ["POST"]


def test_a_report_that_never_ends_gets_only_its_part_of_the_budget(box, releases):
    box.write("a.md", "```\nimport app, time\ntime.sleep(600)\n```\nValueError: cannot fit")
    box.write("b.md", REPORT)
    box.run("triage", "b.md", "--budget", "1m")
    first, second = table(box, "a.md", "b.md", "--budget", "12s")["reports"]
    assert (first["unfinished"][0], second["reproduces"]["answer"]) == ("replay", "yes")


def test_the_reports_are_spread_over_machines(box, releases, tmp_path):
    for name in "ab":
        box.write(f"{name}.md", REPORT)
    with machines.sshd(tmp_path) as ssh, machines.slurm() as slurm:
        flags = ("--on", "ssh://far", "--on", "slurm://debug", "--python", "/usr/bin/python3")
        reports = table(box, "a.md", "b.md", *flags, env={**ssh, **slurm})["reports"]
    assert [each["replay"]["machine"] for each in reports] == ["ssh://far", "slurm://debug"]
    assert [answers(each) for each in reports] == [["yes", "yes", "no"]] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_capture_installs_the_dependencies_in_a_script_header(box, releases, encoding, tmp_path):
    script = "# /// script\r\n# dependencies = ['app==2.0']\r\n# ///\r\nimport app\r\napp.fit()\r\n"
    (box.folder / "bug.py").write_bytes(script.encode(encoding))
    box.env["UV_CACHE_DIR"] = str(tmp_path / "uv")
    assert box.json("capture", "bug.py", "--no-check")["failure"]["type"] == "ValueError"
    own = box.json("capture", "bug.py", "--no-check", "--python", sys.executable)
    assert own["failure"]["type"] == "ModuleNotFoundError"


def test_invalid_flags_are_explained(box):
    box.write("a.md", REPORT)
    for flags, message in {
        ("--as-of", "May"): "not a date",
        ("--error", "it fails"): "not the last line of a traceback",
        ("--expect", "a = 1"): "not a Python expression",
        ("--expect", "a", "b.md"): "only with a single report",
        ("--comment",): "needs an issue",
        ("--label", "bug"): "not the URL of",
    }.items():
        assert message in box.run("triage", "a.md", *flags, status=2).stderr
