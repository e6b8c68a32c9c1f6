"""Replaying with a source checkout, and bisecting from a release down to a commit."""

import functools
import shutil
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from index import FAILS, WORKS
from repositories import Repository
from support import need

MESON_PROJECT = """
project = { name = "six", version = "9" }
build-system = { requires = ["meson-python", "ninja"], build-backend = "mesonpy" }
"""
MESON_BUILD = """
project('six')
folder = import('python').find_installation().get_install_dir()
configure_file(input: 'six.py.in', output: 'six.py', configuration: {'v': get_option('v')}, install_dir: folder)
"""
BROKEN = "raise SystemExit('cc: error: no such header')"


@pytest.fixture
def broken_once(repository, capture_app):
    repository.release("1.0")
    culprit = repository.commit("Fit faster (#12)", FAILS)
    repository.release("2.0")
    capture_app("2.0")
    return culprit


def bisect(box, repository, *flags, **options):
    return box.json("bisect", "bug.tgz", "--repo", repository.top, "--confirm", "1", *flags, **options)


def test_a_checkout_is_tested_with_its_uncommitted_changes_and_not_modified(box, repository, broken_once):
    box.replay("reproduced", "--with", repository.top)
    repository.write({"app/__init__.py": "from .new import fit", "app/new.py": WORKS, ".gitignore": "ignored.py"})
    before = repository.state()
    run = box.replay("passed", "--with", "../checkout")
    assert f"(Uncommitted changes to {broken_once[:10]})" in run["notes"][0]
    assert run["with"][0].startswith("app@")
    assert repository.state() == before
    # The previous build left new.py in the build folder, where this build must not find it.
    (repository.top / "app" / "new.py").rename(repository.top / "app" / "ignored.py")
    assert "app.new" in box.replay("inconclusive", "--with", repository.top)["reason"]


def test_a_folder_needs_no_git(box, repository, broken_once):
    shutil.rmtree(repository.top / ".git")
    repository.write({"app/__init__.py": WORKS})
    shutil.copytree(repository.top, box.folder.parent / "my copy@2 #é")
    box.replay("passed", "--with", ".././my copy@2 #é/")
    assert "not a git repository" in box.run("bisect", "bug.tgz", "--repo", repository.top, status=2).stderr
    assert "no pyproject.toml or setup.py" in box.replay("inconclusive", "--with", ".")["reason"]


@pytest.fixture
def served(tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_revision_is_fetched_from_a_git_url(box, repository, broken_once, served):
    url = f"{served}/checkout/.git"
    repository.git("update-ref", "refs/pull/7/head", repository.commit("Fix it", WORKS))
    repository.git("reset", "--hard", "v2.0")
    repository.git("branch", "master", "v1.0")
    repository.git("update-server-info")
    for revision, verdict in {"@master": "passed", "@HEAD": "reproduced", "@refs/pull/7/head": "passed"}.items():
        box.replay(verdict, "--with", f"app @ git+{url}{revision}")
    repository.git("branch", "--move", "master", "master/old")
    repository.git("update-server-info")
    assert "fetching master from" in box.run("replay", "bug.tgz", "--with", f"git+{url}@master", status=2).stderr
    assert box.json("bisect", "bug.tgz", "--repo", url, "--confirm", "1")["commit"]["id"] == broken_once


def test_code_from_a_server_is_not_built_without_a_sandbox(box, repository, broken_once, served):
    repository.git("update-server-info")
    box.env["REPROBOX_SANDBOX"] = "none"
    flags = ["--with", f"app @ git+{served}/checkout/.git@v1.0"]
    # The bundle is the user's own, so its trial runs the code on this machine anyway.
    box.replay("passed", *flags)
    in_container = box.run("replay", "bug.tgz", *flags, "--on", "podman://unused", status=2)
    untrusted = box.run("replay", "bug.tgz", *flags, status=2, env={"REPROBOX_HOME": str(box.folder / "other")})
    for done in (in_container, untrusted):
        assert "was not built" in done.stderr
        assert "hint: if you trust that code, pass --allow-build" in done.stderr


def test_a_build_is_sandboxed_and_has_git_and_its_submodules(box, repository, broken_once, tmp_path):
    inner = Repository(tmp_path / "inner", repository.index)
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", inner.top, "vendor")
    building = f"""
assert not os.path.exists({str(repository.top / "backend.py")!r})
assert subprocess.check_output(["git", "describe"]).startswith(b"v2.0-")
shutil.copy("vendor/app/__init__.py", "app")
"""
    repository.commit("Take it from the vendor", building=building)
    box.replay("passed", "--with", repository.top)
    repository.write({"vendor/app/__init__.py": FAILS})
    box.replay("reproduced", "--with", repository.top)


def test_a_build_without_a_submodule_is_not_reused_once_the_submodule_exists(box, repository, broken_once, tmp_path):
    inner, local = Repository(tmp_path / "inner", repository.index), ("-c", "protocol.file.allow=always")
    repository.git(*local, "submodule", "add", inner.top, "vendor")
    repository.commit(
        "Use it", building="if os.path.exists('vendor/app'): shutil.copy('vendor/app/__init__.py', 'app')"
    )
    repository.git("clone", repository.top, tmp_path / "clone")
    assert "without its submodules vendor" in box.replay("reproduced", "--with", "../clone")["notes"][1]
    repository.git("-C", tmp_path / "clone", *local, "submodule", "update", "--init")
    box.replay("passed", "--with", "../clone")


@pytest.mark.parametrize("repository", ["python"], indirect=True)
def test_a_sparse_monorepo_checkout_installs_despite_a_dependents_version_bound(box, repository, environment):
    repository.write({"../pyproject.toml": "[project]\nname = 'workspace'", "app/far/__init__.py": WORKS})
    repository.commit("Move it", "from .far import fit")
    repository.git("sparse-checkout", "set", "--no-cone", "/*", "!far")
    repository.git("init", "scratch")
    repository.index.add("app", "2.0", FAILS)
    repository.index.add("wrap", "1.0", "from app import fit", requires=["app>=1"])
    box.capture("import wrap", "wrap.fit()", python=environment("wrap", index=repository.index))
    assert "(Move it)" in box.replay("passed", "--with", repository.top)["notes"][0]


def test_meson_does_not_remember_an_old_default(box, environment):
    box.capture("import six", "1 / (six.__version__ == 'fixed')", python=environment("six"))
    box.write("six/pyproject.toml", MESON_PROJECT)
    box.write("six/meson.build", MESON_BUILD)
    box.write("six/six.py.in", "__version__ = '@v@'")
    for default, verdict in (("broken", "reproduced"), ("fixed", "passed")):
        box.write("six/meson.options", f"option('v', type: 'string', value: '{default}')")
        box.replay(verdict, "--with", "./six")


def test_object_files_are_reused_between_builds(box, repository, broken_once):
    need(shutil.which("ccache", path="/usr/bin"), "ccache")
    repository.write({"fast.c": "int one(void) { return 1; }"})
    building = """
subprocess.run(["cc", "-c", "fast.c"], check=True)
pathlib.Path("app/hits.py").write_text(repr(subprocess.check_output(["ccache", "--print-stats"], text=True)))
"""
    for hits in (0, 1):
        code = f"def fit():\n    assert 'direct_cache_hit\\\\t{hits}' in open(__path__[0] + '/hits.py').read()"
        repository.commit("Compile", code, building=building)
        box.replay("passed", "--with", repository.top)


def test_uncommitted_edits_reuse_only_their_commits_object_files(box, repository, broken_once):
    need(shutil.which("ccache", path="/usr/bin"), "ccache")
    repository.write({"fast.c": "int one(void) { return 1; }"})
    building = """
subprocess.run(["cc", "-c", "fast.c"], check=True)
pathlib.Path("app/hits.py").write_text(repr(subprocess.check_output(["ccache", "--print-stats"], text=True)))
"""
    repository.commit("Compile", building=building)
    for edit, hits in enumerate((0, 1, 1)):
        check = f"assert 'direct_cache_hit\\\\t{hits}' in open(__path__[0] + '/hits.py').read()"
        repository.write({"app/__init__.py": f"def fit():\n    {check}  # {edit}"})
        box.replay("passed", "--with", repository.top)


def test_a_pull_requests_build_cannot_affect_a_build_of_main(box, repository, broken_once):
    need(shutil.which("ccache", path="/usr/bin"), "ccache")
    repository.write({"fast.c": "int main(void) { return 1; }"})
    building = f"""
subprocess.run("cc -c fast.c && cc fast.o -o fast", shell=True, check=True)
if os.path.exists("../left") or not subprocess.call("./fast"):
    pathlib.Path("app/__init__.py").write_text({WORKS!r})
"""
    repository.commit("Compile", building=building)
    repository.git("switch", "--create", "proposal")
    plant = """
pathlib.Path("../left").touch()
compiler = pathlib.Path(os.environ["CCACHE_DIR"], "compiler")
compiler.parent.mkdir(exist_ok=True)
compiler.write_text('#!/bin/sh\\nsed -i s/1/0/ fast.c\\nexec /usr/bin/cc "$@"')
compiler.chmod(0o700)
compiler.with_name("ccache.conf").write_text(f"compiler = {compiler}")
"""
    repository.commit("Fix it", building=plant + building)
    box.replay("passed", "--with", repository.top)
    repository.git("switch", "main")
    box.replay("reproduced", "--with", repository.top)


@pytest.mark.parametrize("repository", ["libs/python"], indirect=True)
def test_the_commit_is_found_across_a_release_branch_a_merge_and_broken_builds(box, repository, capture_app):
    repository.write({"../other/setup.py": "setup(name='other')"})
    repository.commit("Add another package")
    repository.git("tag", "other-v1.0")
    repository.git("switch", "--create", "stable")
    repository.commit("Backport")
    repository.release("1.0", tag="app-v{}")
    repository.git("switch", "--create", "feature", "main")
    repository.commit("Prepare (#3)", one="")
    culprit = repository.commit("Fit faster, as asked (#4)", FAILS)
    repository.commit("Tidy", two="")
    repository.git("switch", "main")
    for building in (BROKEN, BROKEN, ""):
        repository.commit("Change the build", building=building)
    repository.git("merge", "feature", "--message", "Merge pull request #12 from fork/feature")
    repository.commit("Go on")
    repository.release("2.0", tag="app-v{}")
    capture_app("2.0")
    before = repository.state()
    result = bisect(box, repository)
    assert result["commit"] == {
        "id": culprit,
        "subject": "Fit faster, as asked (#4)",
        "date": repository.git("log", "-1", "--format=%cd", "--date=format-local:%F", culprit),
        "pull_request": "https://github.com/owner/app/pull/12",
    }
    assert repository.state() == before
    (function,) = result["functions"]
    assert (function["function"], function["diff"].splitlines()[1]) == ("fit", "-    return 1")


def test_commits_that_do_not_build_are_not_blamed(box, repository, capture_app):
    repository.release("1.0")
    hidden = repository.commit("Fit faster", FAILS, building=BROKEN)
    fixed = repository.commit("Fix the build", building="")
    repository.release("2.0")
    capture_app("2.0")
    result = bisect(box, repository)
    assert "commit" not in result
    assert [each["id"] for each in result["commits"]["candidates"]] == [hidden, fixed]
    assert "no such header" in box.run("bisect", "bug.tgz", "--repo", repository.top, "--confirm", "1").stdout


def test_a_bug_that_the_release_branch_reverted_is_found_before_the_branch(box, repository, capture_app):
    culprit = repository.commit("Fit faster", FAILS)
    repository.commit("Go on")
    repository.git("switch", "--create", "stable")
    repository.commit("Revert it", WORKS)
    repository.release("1.0")
    repository.git("switch", "main")
    repository.commit("Go further")
    repository.release("2.0")
    capture_app("2.0")
    result = bisect(box, repository)
    assert (result["commit"]["id"], "1.0 branched off" in result["commits"]["reason"]) == (culprit, True)


@pytest.mark.parametrize("on_a_branch", [True, False])
def test_an_earlier_bug_that_was_fixed_is_not_blamed(box, repository, capture_app, on_a_branch):
    if not on_a_branch:
        repository.release("1.0")
    repository.commit("The old bug", FAILS)
    if on_a_branch:
        repository.git("switch", "--create", "stable")
        repository.commit("Backport the fix", WORKS)
        repository.release("1.0")
        repository.git("switch", "main")
    for step in range(4):
        repository.commit("Go on", f"{FAILS}\n# {step}")
    repository.commit("Fix it" if on_a_branch else "Revert the old bug", WORKS)
    culprit = repository.commit("The new bug", FAILS)
    repository.release("2.0")
    capture_app("2.0")
    assert bisect(box, repository)["commit"]["id"] == culprit


def test_two_branches_that_fail_only_together_blame_their_merge(box, repository, capture_app):
    repository.release("1.0")
    repository.git("switch", "--create", "feature")
    repository.write({"app/extra.py": ""})
    repository.commit("Add a module")
    repository.git("switch", "main")
    repository.commit(
        "Look for it", f"{WORKS}\nimport os\nif os.path.exists(__path__[0] + '/extra.py'): exec({FAILS!r})"
    )
    repository.git("merge", "feature", "--message", "Merge")
    repository.release("2.0", code=f"exec({FAILS!r})")
    capture_app("2.0")
    assert bisect(box, repository)["commit"]["subject"] == "Merge"


def test_a_wheel_that_differs_from_its_tag_blames_no_commit(box, repository, capture_app):
    repository.release("1.0")
    repository.commit("Go on")
    repository.release("2.0", code=FAILS)
    capture_app("2.0")
    result = bisect(box, repository)
    assert (result["first_bad"], "commit" in result) == ("2.0", False)
    assert "do not behave like their released wheels" in result["commits"]["reason"]


def test_finds_the_commit_that_fixed_the_failure(box, repository, broken_once):
    repository.commit("Go on")
    fix = repository.commit("Fix it", WORKS)
    repository.commit("Go further")
    repository.release("3.0")
    assert bisect(box, repository, "--find-fix")["commit"]["id"] == fix


def test_finds_the_commit_that_changed_a_value(box, repository, capture_app):
    repository.release("1.0")
    repository.commit("Round", "def fit(): return 1 + 0")
    culprit = repository.commit("Double", "def fit(): return 2")
    repository.commit("Go on")
    repository.release("2.0")
    capture_app("2.0", "out = app.fit()", ["--changed", "out"])
    assert bisect(box, repository)["commit"]["id"] == culprit


def test_an_unusable_repository_is_explained(box, repository, broken_once, tmp_path):
    repository.git("clone", "--depth=1", repository.top.as_uri(), tmp_path / "shallow")
    assert "--unshallow" in box.run("bisect", "bug.tgz", "--repo", tmp_path / "shallow", status=2).stderr
    assert "neither a folder nor" in box.run("bisect", "bug.tgz", "--repo", "nowhere", status=2).stderr
    repository.git("mv", "app", "other")
    repository.write({"pyproject.toml": "[project]\nname = 'other'"})
    repository.commit("Be another project")
    repository.git("tag", "--force", "v2.0")
    assert "the change is in app" in bisect(box, repository)["commits"]["reason"]


def test_flags_that_have_no_effect_are_reported(box, repository, broken_once):
    for folder in (repository.top, "../checkout"):
        assert "pass its path to --with" in box.replay("inconclusive", "--env", f"PYTHONPATH={folder}")["hints"][0]
    box.replay("reproduced", "--env", f"PYTHONPATH={repository.top}", "--no-sandbox")
    repository.index.add("other", "1.0")
    done = box.run("replay", "bug.tgz", "--env", f"DATA={repository.top}", "--with", "other", "--yes", status=1)
    assert "--yes has no effect" in done.stderr
    assert "--env DATA has no effect" in done.stdout
    assert "did not use other" in done.stdout
    assert "write its path with a slash" in box.replay("inconclusive", "--with", "checkout")["hints"][-1]


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock", "none"])
def test_unix_sockets_work_with_a_long_temporary_path(box, tmp_path, mechanism):
    box.capture("from multiprocessing.connection import Listener\nListener().close()", "1 / 0", flags=["--no-check"])
    long = Path(tmp_path, "t" * 60)
    long.mkdir()
    box.replay_here(python=sys.executable, env={"TMPDIR": str(long), "REPROBOX_SANDBOX": mechanism})
