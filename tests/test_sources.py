"""Packages with no wheel, with invalid metadata or installed from git, and packages that a maintainer cannot get."""

import functools
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from index import FAILS, WORKS, Index, project, wheel

CELLS = ["import app", "app.fit()"]


@pytest.fixture
def index(box, tmp_path):
    with Index() as index:
        box.env.update(index.env, REPROBOX_CACHE=str(tmp_path / "cache"))
        yield index


@pytest.fixture
def capture(box, index, environment, request):
    def run(*requirements, flags=("--no-check",)):
        # The unique marker gives each test a separate environment.
        python = environment(*requirements, f"unused; os_name == '{request.node.name}'", index=index)
        return box.capture(*CELLS, python=python, flags=flags)

    return run


def as_other_user(tmp_path):
    return {"REPROBOX_HOME": str(tmp_path / "other-user")}


def test_a_dependency_with_no_wheel_is_built_once_in_the_sandbox(box, index, capture, tmp_path):
    escape = tmp_path / "escaped"
    building = f"import contextlib\nwith contextlib.suppress(OSError): open({str(escape)!r}, 'w')"
    index.add("base", "1.0")
    index.add("grammar", "1.0", "import base", source=True, requires=["base"], building=building)
    index.add("app", "1.0", WORKS)
    index.add("app", "2.0", f"import grammar\n{FAILS}", requires=["grammar==1.*"])
    index.add("other", "1.0")
    capture("app==2.0")
    escape.unlink()
    assert "grammar 1.0 has no wheel, so it was built from its source." in box.replay("reproduced")["notes"]
    assert not escape.exists()
    # With another package replaced, uv is free to go back to the release that needs no build.
    index.fault = lambda path: 500 if path.endswith(".zip") else None
    assert box.replay("reproduced", "--with", "other==1.0")["packages"]["app"] == "2.0"


def test_a_failed_build_is_reported(box, index, capture):
    index.add("app", "1.0", FAILS, source=True, building=f"import urllib.request as u; u.urlopen('{index.url}/app/')")
    capture("app==1.0")
    reason = box.replay("inconclusive")["reason"]
    assert "app 1.0 has no compatible wheel, and building one failed: urllib.error.URLError" in reason
    box.replay("reproduced", "--allow-build")


def test_a_source_that_cannot_be_fetched_is_an_error(box, index, capture):
    index.add("app", "1.0", FAILS, source=True)
    capture("app==1.0")
    index.files["app-1.0.zip"] += b"changed"
    assert "its hash does not match" in box.run("replay", "bug.tgz", status=2).stderr


def test_bisect_builds_the_releases_that_it_tries(box, index, capture):
    for version, code in {"1.0": WORKS, "1.1": WORKS, "1.2": FAILS, "1.3": FAILS}.items():
        index.add("app", version, code, source=True)
    capture("app==1.3")
    result = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (result["last_good"], result["first_bad"]) == ("1.1", "1.2")


@pytest.fixture
def repository(tmp_path):
    """Returns a function that commits a project in a subfolder, and returns the requirement for it."""
    folder = tmp_path / "served" / "app"
    (folder / "python").mkdir(parents=True)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def commit(version, code):
            for name, text in project("app", version, {"app/__init__.py": code}).items():
                (folder / "python" / name).write_text(text)
            script = "git init -q; git add .; git -c user.name=x -c user.email=x commit -qm x; git update-server-info"
            subprocess.run(script, shell=True, cwd=folder, check=True)
            return f"app @ git+http://{commit.host}/app/.git#subdirectory=python"

        commit.host = f"127.0.0.1:{server.server_port}"
        yield commit
        server.shutdown()


@pytest.mark.parametrize("version", ["1.2.dev0", "1.1"])
def test_a_commit_is_built_and_is_not_treated_as_a_release(box, index, capture, repository, tmp_path, version):
    index.add("app", "1.0", WORKS)
    index.add("app", "1.1", WORKS)
    capture(repository(version, FAILS))
    assert "app was built from" in box.replay("reproduced")["notes"][0]
    result = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (result["last_good"], result["first_bad"].partition("+g")[:2]) == ("1.1", (version, "+g"))

    result = box.replay("inconclusive", env=as_other_user(tmp_path))
    assert "with app 1.1, which is not the code that the reporter had" in result["reason"]
    assert f"--allow-download {repository.host}" in result["notes"][0]
    box.replay("reproduced", "--allow-download", repository.host, env=as_other_user(tmp_path))


def test_the_nearest_release_replaces_an_unavailable_commit(box, index, capture, repository, tmp_path):
    for version, code in {"1.0": WORKS, "1.1": FAILS, "1.2": FAILS, "2.0": WORKS}.items():
        index.add("app", version, code)
    (obstacle,) = capture(repository("1.3.dev0", FAILS), flags=())["check"]["obstacles"]
    assert obstacle.startswith("app was installed from a repository that is not on a known public git host")
    result = box.replay("reproduced", env=as_other_user(tmp_path))
    assert "The nearest release, 1.2, replaces it" in result["notes"][0]
    result = box.json("bisect", "bug.tgz", "--confirm", "1", env=as_other_user(tmp_path))
    assert (result["last_good"], result["first_bad"]) == ("1.0", "1.1")


def test_the_check_names_what_a_maintainer_cannot_install(box, index, environment, tmp_path):
    index.add("app", "1.0", f"import fine, gone, own, private\n{FAILS}", requires=["fine", "gone", "own", "private"])
    index.add("fine", "1.0")
    index.add("gone", "1.0.dev5")
    name, data = wheel("own", "1.0", {"own/__init__.py": ""})
    (tmp_path / name).write_bytes(data)
    with Index() as company:
        company.add("private", "1.0")
        company.login = "user:password"
        index.env["UV_INDEX"] = box.env["UV_INDEX"] = company.url.replace("//", "//user:password@")
        python = environment("app", "gone==1.0.dev5", str(tmp_path / name), index=index)
        (next(Path(python).parent.parent.glob("lib/*/site-packages")) / "copied.py").write_text("")
        del index.pages["gone"]
        check = box.capture("import app, copied", "app.fit()", python=python)["check"]
    assert check["verdict"] == "reproduced"
    assert [" ".join(each.split()[:6]) for each in check["obstacles"]] == [
        "own was installed from a file",
        "copied is in site-packages, but does",
        "gone 1.0.dev5 is not on your",
        "private 1.0 is only on an",
    ]
    assert "On other machines" in box.run("inspect", "bug.tgz", "--summary").stdout


def test_releases_whose_requirements_uv_refuses_to_read(box, index, capture):
    for version in ("1.0", "2.0", "3.0"):
        index.add("base", version)
    for version, code in {"1.0": WORKS, "1.1": WORKS, "1.2": FAILS}.items():
        index.add("app", version, "import base\n" + code, requires=["base (>=2.0.*)"])
    index.add("app", "1.3", "import base\n" + FAILS, requires=["base"])
    capture("app==1.3", "base==1.0")
    result = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (result["last_good"], result["first_bad"]) == ("1.1", "1.2")
    assert box.replay("passed", "--with", "app==1.1")["packages"]["base"] == "3.0"


def test_a_release_with_invalid_requirements_is_kept_when_another_package_changes(box, index, capture):
    index.add("base", "1.0")
    index.add("base", "2.0")
    index.add("app", "1.0", "import base\n" + FAILS, requires=["base (>=1.0.*)"])
    index.add("app", "1.1", "import base\n" + WORKS, requires=["base"])
    capture("--no-deps", "app==1.0", "base==2.0")
    assert box.replay("reproduced", "--with", "base==1.0")["packages"]["app"] == "1.0"
