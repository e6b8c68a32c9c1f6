"""Check reprobox on a real GPU, with the torch and the JAX that this Python has, and no network.

It needs only the standard library and bin/reprobox. With --rehearse it treats the CPU as the GPU, which
only tests this script. The output of the probes is saved in build/gpu.
"""

from __future__ import annotations

import contextlib
import functools
import http.server
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from pathlib import Path
from typing import Any, Callable, Iterator

import images

ROOT = Path(__file__).resolve().parent.parent
REHEARSAL = "--rehearse" in sys.argv

# Each defines work(), which runs a convolution and returns whether it ran on the GPU.
WORK = {
    "torch": """import torch
def work():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    result = torch.nn.Conv2d(3, 8, 3).to(device)(torch.ones(2, 3, 16, 16, device=device))
    return bool(result.sum().isfinite()) and result.is_cuda
""",
    "jax": """import jax
def work():
    result = jax.lax.conv(jax.numpy.ones((2, 3, 16, 16)), jax.numpy.ones((8, 3, 3, 3)), (1, 1), "SAME")
    return bool(result.sum() > 0) and next(iter(result.devices())).platform != "cpu"
""",
}
ON_GPU = "(work() or True) and os.environ.get('CUDA_VISIBLE_DEVICES') != '-1'" if REHEARSAL else "work()"
FAILURES = {
    "exception": f"if {ON_GPU}:\n    raise ValueError('on the GPU')",
    "crash": f"if {ON_GPU}:\n    time.sleep(0.3)\n    os.abort()",
    "forked worker": (
        f"def worker():\n    if {ON_GPU}:\n        raise ValueError('in the worker')\n"
        "child = multiprocessing.get_context('fork').Process(target=worker)\n"
        "child.start()\nchild.join()\nsys.exit(child.exitcode)"
    ),
}
# The system libraries that the frameworks' wheels need.
SYSTEM_LIBRARIES = r"lib(stdc\+\+|gcc_s|z|dl|rt|m|util|pthread)\.so\.\d+ .*64.* => (\S+)"

failed: list[str] = []


@contextlib.contextmanager
def check(name: str) -> Iterator[None]:
    try:
        yield
        print("ok    ", name, flush=True)
    except (AssertionError, KeyError, OSError) as error:
        print("FAILED", name, repr(error), flush=True)
        failed.append(name)


def reprobox(*args: str, **env: str) -> Any:
    command = [str(ROOT / "bin" / "reprobox"), args[0], "--json", *args[1:]]
    done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def replay(verdict: str, *flags: str, **env: str) -> Any:
    result = reprobox("replay", "bug.tgz", *flags, **env)
    assert result["verdict"] == verdict, (result["verdict"], result["reason"], result.get("output", "")[-500:])
    return result


def save(name: str, text: str) -> None:
    (ROOT / "build" / "gpu").mkdir(parents=True, exist_ok=True)
    (ROOT / "build" / "gpu" / name).write_text(text)


def check_machine() -> list[str]:
    """Return the sandbox mechanisms that this machine has."""
    mechanisms = []
    for mechanism in ("bubblewrap", "landlock"):
        checkup = reprobox("doctor", REPROBOX_SANDBOX=mechanism)
        save(f"doctor-{mechanism}.json", json.dumps(checkup, indent=1))
        found = {each["name"]: each for each in checkup["checks"]}
        if not REHEARSAL and not checkup["fingerprint"]["devices"]:
            sys.exit("This machine has no GPU: " + found["GPU"]["detail"])
        if found["isolation"]["detail"].startswith("none"):
            print("absent", mechanism, found["isolation"]["detail"])
            continue
        mechanisms.append(mechanism)
        if not REHEARSAL:
            with check(f"doctor runs a kernel under {mechanism}"):
                assert found["GPU kernel"]["status"] == "ok", found["GPU kernel"]
    if shutil.which("nvidia-smi"):
        with check("the fingerprint agrees with nvidia-smi"):
            output = subprocess.run(["nvidia-smi", "--query"], capture_output=True, text=True, check=False).stdout
            save("nvidia-smi.txt", subprocess.run("nvidia-smi", capture_output=True, text=True, check=False).stdout)
            machine = checkup["fingerprint"]
            assert [each["name"] for each in machine["devices"]] == re.findall(r"Product Name +: (.*)", output)
            assert machine["driver"]["nvidia"] in output
            assert machine["driver"]["cuda"] in output
    return mechanisms


def capture(framework: str, kind: str) -> Any:
    Path("bug.py").write_text(f"import multiprocessing, os, sys, time\n{WORK[framework]}{FAILURES[kind]}\n")
    bundle = reprobox("capture", "-o", "bug.tgz", "--", sys.executable, "bug.py")
    save(f"{framework}-{kind}.json", json.dumps(bundle, indent=1))
    assert bundle["failure"]["type"] == ("SIGABRT" if kind == "crash" else "ValueError"), bundle["failure"]
    assert REHEARSAL or "cuda driver" in loaded(bundle) or "hip" in loaded(bundle), bundle["fingerprint"]
    return bundle


def loaded(result: Any) -> dict[str, str]:
    return {each["name"]: each.get("version") for each in result["fingerprint"].get("libraries", [])}


def check_here(framework: str, kind: str, mechanisms: list[str]) -> None:
    here = ["--here", "--python", sys.executable]
    with check(f"{framework}, {kind}: capture"):
        capture(framework, kind)
    for mechanism in [*mechanisms, "none"]:
        with check(f"{framework}, {kind}: replay --here, sandbox {mechanism}"):
            replay("reproduced", *here, REPROBOX_SANDBOX=mechanism)
    with check(f"{framework}, {kind}: replay --device cpu"):
        replay("passed", *here, "--device", "cpu")


def repack(name: str, index: Path) -> None:
    """Make a wheel of an installed distribution."""
    dist = importlib.metadata.distribution(name)
    tag = re.findall(r"Tag: (\S+)", dist.read_text("WHEEL") or "Tag: py3-none-any")[-1]
    wheel = index / name / f"{name.replace('-', '_')}-{dist.version}-{tag}.whl"
    if wheel.exists():
        return
    wheel.parent.mkdir(parents=True)
    installers = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json")
    files = [str(file) for file in dist.files or [] if file.parts[0] != ".." and file.suffix != ".pyc"]
    record = next(file for file in files if file.endswith(".dist-info/RECORD") and file.count("/") == 1)
    files = [file for file in files if file not in {record.replace("RECORD", each) for each in installers}]
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(str(dist.locate_file(file)), file)
        archive.writestr(record, "".join(f'"{file}",,\n' for file in [*files, record]))


def make_image(served: Path) -> None:
    """Write an image of this Python in the file layout that a registry serves."""
    known = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    libraries = {file: Path(file) for _, file in re.findall(SYSTEM_LIBRARIES, known)}
    manifest, blobs = images.describe([images.python_layer(sys.executable), images.layer(libraries)])
    files = {f"blobs/{digest}": blob for digest, blob in blobs.items()}
    files.update({"manifests/1": manifest, f"manifests/{images.digest_of(manifest)}": manifest})
    for name, data in files.items():
        (served / "v2" / "python" / name).parent.mkdir(parents=True, exist_ok=True)
        (served / "v2" / "python" / name).write_bytes(data)


class Handler(http.server.SimpleHTTPRequestHandler):
    def guess_type(self, path: Any) -> str:
        return str(images.MANIFEST) if "/manifests/" in path else "application/octet-stream"

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # uv stops reading a wheel once it has the metadata
            super().handle()

    def log_message(self, *args: Any) -> None:
        pass


def check_built(framework: str, served: Path, address: str, has_images: bool) -> None:
    """Build environments from the installed packages, which a loopback index serves."""
    with check(f"{framework}: repack its packages as wheels"):
        bundle = capture(framework, "exception")
        for package in bundle["packages"]:
            if package.get("use"):
                repack(package["name"], served / "simple")

    def keeps_cudnn() -> None:
        theirs, ours = loaded(bundle).get("cudnn", ""), loaded(replay("reproduced", "--cuda", "captured"))
        assert ours.get("cudnn", "").startswith(theirs), (theirs, ours)

    checks: dict[str, Callable[[], object]] = {
        "--cuda captured": keeps_cudnn,
        "--cuda built": lambda: replay("reproduced", "--cuda", "built"),
    }
    if has_images:
        checks["--image"] = lambda: replay("reproduced", "--cuda", "built", "--image", f"{address}/python:1")
    for name, run in checks.items():
        with check(f"{framework}: replay {name}"):
            run()


def main() -> None:
    frameworks = [name for name in WORK if importlib.util.find_spec(name)]
    if not frameworks:
        sys.exit(f"{sys.executable} has neither torch nor JAX. Choose another Python with `make test-gpu PYTHON=...`.")
    with tempfile.TemporaryDirectory() as name:
        served, work = Path(name, "served"), Path(name, "work")
        (served / "simple").mkdir(parents=True)
        work.mkdir()
        os.chdir(work)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=str(served)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        os.environ.update(REPROBOX_HOME=f"{name}/home", REPROBOX_CACHE=f"{name}/cache", PIP_CONFIG_FILE=os.devnull)
        os.environ.update(UV_DEFAULT_INDEX=f"http://{address}/simple", REPROBOX_TORCH_INDEX=f"http://{address}/whl")
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        mechanisms = check_machine()
        make_image(served)
        for framework in frameworks:
            for kind in FAILURES:
                check_here(framework, kind, mechanisms)
            if Path(sys.prefix, "conda-meta").is_dir():
                print("absent wheels: this is a conda environment, so --cuda and --image are not checked")
            elif shutil.which("uv"):
                check_built(framework, served, address, "bubblewrap" in mechanisms)
            else:
                print("absent uv, so --cuda and --image are not checked")
    print("This was a rehearsal: no GPU was used." if REHEARSAL else f"{len(failed)} checks failed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
