import collections
import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import find_python
import jupyter_lab
from index import Index, publish_toys
from repositories import Repository
from run_notebook import Kernel
from support import ROOT, WITHOUT_NAMESPACES, need, uv

# Many images set this. Each of a thousand processes would then recompile pandas or IPython.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

BINARY = str(ROOT / "bin" / "reprobox")
SCHEMAS = {
    "capture": "capture",
    "inspect": "inspection",
    "verify": "verification",
    "replay": "replay",
    "bisect": "bisection",
    "triage": "triage",
    "pin": "pinning",
    "key": "key",
    "doctor": "checkup",
    "cache": "cache",
    "diff": "diff",
    "shrink": "shrinking",
    "export": "export",
    "attach": "post",
    "push": "transfer",
    "pull": "transfer",
    "install-extension": "installation",
}
KERNELS = {
    "oldest": (["3.8"], ["ipython==7.34.0", "ipykernel==6.17.*"]),
    "middle": (["3.10"], ["ipython==8.*", "ipykernel==6.*"]),
    "newest": ([f"3.{minor}" for minor in range(15, 11, -1)], ["ipykernel"]),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    thorough = set((ROOT / "tests" / "thorough.txt").read_text().splitlines())
    for item in items:
        names = {f"{item.path.name}::{name}" for name in (item.name, item.originalname)}
        if names & thorough or "[middle" in item.name:
            item.add_marker("thorough")


def pytest_terminal_summary(terminalreporter):
    """Print why tests were skipped, and how to install what they need."""
    skipped = terminalreporter.stats.get("skipped", ())
    reasons = collections.Counter(report.longrepr[2].replace("Skipped: ", "", 1) for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason}")
    if reasons:
        terminalreporter.write_line("`.ci/run tools` installs all programs on Debian, as root, with micromamba.")
    terminalreporter.write_line("`make test-all` runs more variants, and `make test-slow` tests real frameworks.")


@functools.cache
def validator(name):
    """Checking a schema takes far longer than checking a document, so it is done once."""
    schema = json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def validate(name, document):
    validator(name).validate(document)


class Reprobox:
    """Runs the binary in the test's folder, with a separate REPROBOX_HOME."""

    def __init__(self, folder, env, binary=BINARY, **process):
        self.folder, self.env, self.binary, self.process = folder, env, binary, process

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [self.binary, *map(str, args)]
        return subprocess.Popen(command, cwd=self.folder, env={**os.environ, **self.env}, **pipes, **options)

    def run(self, *args, status=0, env=None, cwd=None, **options):
        done = subprocess.run(
            [self.binary, *map(str, args)],
            cwd=cwd or self.folder,
            env={**os.environ, **self.env, **(env or {})},
            capture_output=True,
            text=True,
            check=False,
            **self.process,
            **options,
        )
        assert done.returncode == status, re.sub(r'(?s)\n  "fingerprint": .*?\n  }', "", done.stdout) + done.stderr
        return done

    def json(self, command, *args, **options):
        """Run a command, and validate its output against its schema."""
        document = json.loads(self.run(command, "--json", *args, **options).stdout)
        validate(SCHEMAS[command], document)
        return document

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def capture(self, *cells, flags=(), python=sys.executable, **options):
        """Capture cells into bug.tgz."""
        self.write("notebook.py", "".join(f"# %%\n{cell}\n" for cell in cells))
        return self.json("capture", "notebook.py", "-o", "bug.tgz", "--python", python, *flags, **options)

    def replay(self, verdict, *flags, bundle="bug.tgz", **options):
        status = {"passed": 0, "reproduced": 1}.get(verdict, 125)
        result = self.json("replay", bundle, *flags, status=status, **options)
        assert result["verdict"] == verdict, result["reason"]
        return result

    def replay_here(self, verdict="reproduced", *flags, python=sys.executable, **options):
        return self.replay(verdict, "--here", "--python", python, *flags, **options)

    def run_export(self, python):
        """Run the bundle's script in an empty folder, and return the type of its error."""
        script = self.run("export", "bug.tgz", "--format", "script").stdout
        done = subprocess.run(
            [python, self.write("exported/bug.py", script)], capture_output=True, text=True, check=False
        )
        return re.findall(r"(?m)^([\w.]+(?:Error|Exception))\b", done.stderr)[-1]

    def as_on_ubuntu(self, *before):
        """Run later commands with Landlock ABI 4 and no user namespaces."""
        script = self.write(
            "../ubuntu", f'#!/bin/sh\nexec {" ".join([*WITHOUT_NAMESPACES, *before])} {self.binary} "$@"\n'
        )
        script.chmod(0o755)
        self.binary, self.env["REPROBOX_SANDBOX"] = str(script), "landlock-4"

    def inspect(self):
        return self.json("inspect", "bug.tgz")


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def box(tmp_path, cache):
    assert Path(BINARY).exists(), "run `make build` first"
    folder = tmp_path / "work"
    folder.mkdir()
    env = {
        "REPROBOX_HOME": str(tmp_path / "state"),
        "REPROBOX_CACHE": str(cache),
        "IPYTHONDIR": str(tmp_path / "ipython"),
        # A pytest under test would otherwise delete the folders of earlier test runs, which can take minutes.
        "PYTEST_DEBUG_TEMPROOT": str(tmp_path),
    }
    return Reprobox(folder, env)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Returns a function that makes an environment with the extension in it, once for each set of packages."""
    made = {}

    def make(*requirements, versions=None, index=None):
        key = (requirements, tuple(versions or ()))
        if key not in made:
            base = find_python.find(*versions) if versions else sys.executable
            need(base, f"Python {' or '.join(versions or ())}")
            folder = made[key] = tmp_path_factory.mktemp("env")
            uv("venv", "--python", base, folder)
            if requirements:
                uv("pip", "install", "--python", folder, *requirements, env=index.env if index else None)
            subprocess.run([BINARY, "install-extension", "--python", folder], check=True, capture_output=True)
        return str(made[key] / "bin" / "python")

    yield make
    for folder in made.values():
        shutil.rmtree(folder)


@pytest.fixture(params=KERNELS)
def kernel_python(request, environment):
    versions, requirements = KERNELS[request.param]
    return environment(*requirements, versions=versions)


@pytest.fixture
def newest_python(environment):
    versions, requirements = KERNELS["newest"]
    return environment(*requirements, versions=versions)


@pytest.fixture
def start_kernel(box):
    kernels = []

    def start(python, load=True, **env):
        kernels.append(Kernel(python, box.folder, {**box.env, **env}))
        if load:
            assert kernels[-1].run("%load_ext reprobox").stderr == ""
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.stop()


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need(shutil.which("chromium"), "chromium"))


@pytest.fixture
def lab(box, environment, browser, request):
    """JupyterLab. The parameter lists extra packages for its kernels."""
    python = environment("jupyterlab", *getattr(request, "param", ()), versions=["3.10"])
    with jupyter_lab.serve(box, python, browser) as lab:
        yield lab


@pytest.fixture(scope="session")
def toy_index():
    with Index() as index:
        publish_toys(index)
        yield index


@pytest.fixture
def index(toy_index, box):
    """The loopback index of small wheels, as the box's only index."""
    box.env.update(toy_index.env)
    toy_index.reset()
    return toy_index


@pytest.fixture
def repository(request, box, tmp_path):
    """The git repository of `app`, whose releases are on the only index. The parameter is the package's subfolder."""
    with Index() as index:
        box.env.update(index.env)
        yield Repository(tmp_path / "checkout", index, getattr(request, "param", ""))


@pytest.fixture
def capture_app(box, repository, environment, tmp_path):
    """Returns a function that captures the failure on a release of `app`."""

    def capture(version, last="app.fit()", flags=()):
        # The marker gives each test a separate environment.
        python = environment(f"app=={version}", f"unused; os_name == '{tmp_path.name}'", index=repository.index)
        return box.capture("import app", "unused = 1", last, python=python, flags=["--no-check", *flags])

    return capture
