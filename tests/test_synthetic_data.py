"""Bundles reproduce the failure with synthetic data in place of the reporter's data."""

import http.server
import json
import re
import shutil
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import private_data
from private_data import MARKER
from reprobox._synthetic._random import seed_entropy
from run_notebook import report
from support import ROOT, every_byte

NOTEBOOKS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * path.stem.startswith(("torch", "keras")))
    for path in sorted((ROOT / "tests" / "notebooks").glob("*.py"))
]


@pytest.fixture
def data(box):
    private_data.write(box.folder / "data")
    return box.folder / "data"


@pytest.fixture
def python(environment, request):
    if request.node.get_closest_marker("slow"):
        frameworks = ["tensorflow-cpu==2.15.1", "torch", "jax==0.4.30", "pandas", "h5py", "pillow", "ipykernel"]
        return environment(*frameworks, versions=["3.10"])
    return sys.executable


@pytest.fixture
def kernel(start_kernel, python, box):
    return start_kernel(python, PYTHONPATH=str(ROOT / "python"), REPROBOX_BINARY=box.binary)


def has_no_private_data(box):
    return MARKER.encode() not in every_byte(box.folder / "bug.tgz")


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_notebook_fails_the_same_way_without_its_data_files(box, data, python, kernel, notebook):
    shown = report(kernel, notebook, ["-o", "bug.tgz"])
    assert "reproduced in a new process and an empty folder" in shown.text, shown.text + shown.stderr
    shutil.rmtree(data)
    assert has_no_private_data(box)
    result = box.replay_here(python=python)
    assert result["match"] == "exact"
    assert all(name.startswith("data") for name in result["stand_ins"])
    assert box.run_export(python).endswith(result["failure"]["type"])


@pytest.fixture
def server():
    """The URL of a download that a replay cannot reach."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps([{"who": f"{MARKER}{i}", "score": i * 3 % 101} for i in range(101)]).encode())

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/"
        listener.shutdown()


def download(server):
    return f"import json, urllib.request\ndef get():\n    return json.load(urllib.request.urlopen({server!r}))"


def test_a_download_in_a_helper_and_in_the_failing_cell(box, kernel, server):
    kernel.run(download(server))
    kernel.run("rows = get()\nbuckets = [0] * 100\nfor row in rows:\n    buckets[row['score']] += 1")
    assert "rows (cell 3, line 1)" in kernel.run("%reprobox -o bug.tgz").text
    assert box.replay_here()["stand_ins"] == ["rows"]
    assert has_no_private_data(box)


def test_statements_that_use_a_connection_are_skipped(box, server):
    box.capture(
        f"import json, urllib.request\nreply = urllib.request.urlopen({server!r})",
        "rows = json.load(reply)\nreply.close()",
        "assert len(rows) % 10 == 0, 'a partial last batch'",
    )
    assert box.replay_here()["stand_ins"] == ["reply", "rows", "a statement"]


ARRAYS = {
    "numpy": (
        "np.asfortranarray(np.where(np.arange(6000).reshape(60, 100) % 50, 3.5, np.nan).astype('float32'))",
        "v.shape, v.dtype, v.flags.f_contiguous, np.isnan(v).sum(), np.nanmax(v)",
    ),
    "columns": ("np.c_[np.linspace(-1, 1, 40), np.arange(40) % 3]", "v.min(0), v.max(0), len(np.unique(v[:, 1]))"),
    "large": ("np.arange(3_000_000) % 7 - 2", "v.shape, v.dtype, v.min(), v.max(), len(np.unique(v))"),
    "ragged": ("[np.ones((n, 2), 'int8') for n in (3, 5, 5)]", "sorted(a.shape for a in v), v[0].dtype"),
    "nested": (
        "({'x': np.zeros((4, 2))}, [1.5, None, 'a'])",
        "type(v), v[0]['x'].shape, sorted(str(type(i)) for i in v[1])",
    ),
    "sparse": ("scipy.sparse.random(50, 40, 0.1, 'csc', 'float32')", "type(v), v.shape, v.nnz, v.dtype"),
    "frame": (
        "pd.DataFrame({'a': pd.Categorical(list('uvw') * 10, list('uvwq'), True), 'b': pd.array([1, None, 3] * 10), "
        "'c': [np.inf, 1.0, 2.0] * 10, 'd': pd.date_range('2020', periods=30, tz='UTC'), "
        "'e': ['long words', None] * 15},"
        "pd.date_range('2019', periods=30, freq='D', name='day'))",
        "v.dtypes.astype(str).to_dict(), v.isna().sum().to_dict(), v.nunique().to_dict(), "
        "v.index, len(v.a.cat.categories)",
    ),
    "series": (
        "pd.Series(range(24), pd.MultiIndex.from_product([['p', 'q'], range(12)], names=['k', 'n']), name='s')",
        "type(v), v.name, v.index.names, v.index.levshape, v.min(), v.max()",
    ),
    "torch": (
        "__import__('torch').linspace(0, 1, 120).reshape(4, 5, 6).permute(2, 0, 1)"
        ".bfloat16().detach().requires_grad_()",
        "v.shape, v.dtype, v.stride(), v.requires_grad, v.device, float(v.max())",
    ),
    "tensorflow": (
        "(lambda tf: [tf.range(30, dtype='int64'), tf.ragged.constant([[1.0], [2.0, 3.0]])])(__import__('tensorflow'))",
        "sorted((str(i.shape), i.dtype.name) for i in v)",
    ),
    "jax": ("__import__('jax').numpy.arange(40.0).reshape(2, 20)", "type(v), v.shape, v.dtype, float(v.max())"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n in ("torch", "tensorflow", "jax"))) for n in ARRAYS]
)
def test_synthetic_data_keeps_what_code_can_depend_on(box, python, server, name):
    value, traits = ARRAYS[name]
    imports = "import numpy as np, pandas as pd, scipy.sparse"
    bundle = box.capture(
        imports, download(server), f"v = get() and {value}", f"raise ValueError({traits})", python=python
    )
    result = box.replay_here(python=python)
    assert (result["failure"]["message"], result["stand_ins"]) == (bundle["failure"]["message"], ["v"])


def test_no_range_is_stored_for_a_small_number_of_values(box):
    box.write("few.csv", "salary\n" + "".join(f"{7654321 + i}\n" for i in range(19)))
    box.capture("import pandas as pd\npd.read_csv('few.csv')['salary'].iloc[19]")
    assert b"76543" not in every_byte(box.folder / "bug.tgz")
    box.replay_here()


def test_a_first_row_of_data_is_not_treated_as_a_header(box):
    box.write("pairs.csv", "".join(f"{MARKER}{i},{MARKER}Other{i}\n" for i in range(30)))
    box.capture("import pandas as pd\npd.read_csv('pairs.csv', header=None)[2]")
    assert has_no_private_data(box)


def test_quoted_data_is_pointed_out_and_can_be_masked(box, data):
    cell = "import pandas as pd\npd.read_csv('data/readings.csv', sep=';')['celsius'].astype(float)"
    (note,) = box.capture(cell, flags=["--no-mask-data"])["notes"]
    assert "--no-mask-data" in note["text"]
    assert not has_no_private_data(box)
    assert box.capture(cell, flags=["--mask-data"])["check"]["verdict"] == "reproduced"
    assert has_no_private_data(box)


def test_the_check_names_the_one_input_whose_values_matter(box, data):
    box.write("code.txt", "open sesame\n")
    cells = ["import numpy as np\nx = np.load('data/features.npy')", "assert open('code.txt').read()[3] != 'n'"]
    box.write("notebook.py", "".join(f"# %%\n{cell}\n" for cell in cells))
    card = box.run("capture", "notebook.py", "-o", "bug.tgz", "--python", sys.executable).stdout
    assert "needs the real values of code.txt" in card
    assert "ask the reporter to capture again with --include code.txt" in box.replay_here("inconclusive")["hints"]
    command = re.search(r"if you can share that data, run\s+reprobox (.*)", card)[1]
    assert "reproduced in a new process and an empty folder" in box.run(*command.split()).stdout


def test_synthetic_data_that_fails_for_another_reason_is_different(box):
    box.write("words.txt", "alpha\nbeta\n")
    bundle = box.capture("raise ValueError('starts with a vowel' if open('words.txt').read()[0] == 'a' else 'is odd')")
    assert (bundle["check"]["verdict"], bundle["check"]["needs"]) == ("different", ["words.txt"])
    assert "with a different message" in box.replay_here("different")["reason"]


def test_a_synthetic_statement_result_is_used_if_the_synthetic_file_does_not_work(box):
    box.write("fixed.txt", "".join(f"{MARKER}{i:04}{i * 3:04}\n" for i in range(40)))
    load = "import pandas as pd\ntable = pd.read_fwf('fixed.txt', widths=[9, 4, 4], header=None, dtype={2: int})"
    assert box.capture(load, "table[2].to_numpy().reshape(3, -1)")["check"]["verdict"] == "reproduced"
    assert box.replay_here()["stand_ins"] == ["table"]


@pytest.mark.parametrize(
    ("make", "file"),
    [("[row['score'] for row in get()]", "v.json"), ("np.array([row['score'] for row in get()])", "v.npy"),
     ("pd.DataFrame(get()).set_index('who')['score']", "v.arrow")],
)  # fmt: skip
def test_keep_adds_the_real_value_to_the_bundle(box, kernel, server, make, file):
    for cell in (
        "import numpy as np, pandas as pd",
        download(server),
        f"v = {make}",
        "assert list(v)[:3] != [0, 3, 6]",
    ):
        kernel.run(cell)
    assert re.search(r"run\s+%reprobox --output bug.tgz --keep v", kernel.run("%reprobox -o bug.tgz").text)
    assert "reproduced in a new process and an empty folder" in kernel.run("%reprobox --output bug.tgz --keep v").text
    assert [each["path"] for each in box.inspect()["files"] if each["kind"] == "data"] == [f"reprobox-kept/{file}"]
    assert "stand_ins" not in box.replay_here()
    assert "--keep get: no top-level statement" in kernel.run("%reprobox --keep get").stderr


def test_a_shape_too_large_for_the_machine_is_inconclusive(box):
    np.lib.format.open_memmap(box.folder / "huge.npy", "w+", "uint8", (1 << 15, 1 << 15))
    box.capture("import numpy as np\nnp.load('huge.npy', mmap_mode='r')[1 << 15]", flags=["--no-check"])
    assert (
        "uint8 array (32768, 32768)) needs about" in box.replay_here("inconclusive", "--max-memory", "500MB")["reason"]
    )


def test_unseeded_code_gets_the_same_random_numbers(box, kernel):
    kernel.run("import random\nimport numpy as np")
    kernel.run("raise ValueError(random.random(), np.random.rand(), np.random.default_rng().random())")
    kernel.run("%reprobox -o bug.tgz")
    assert box.replay_here()["failure"]["message"] == box.inspect()["failure"]["message"]


@pytest.mark.parametrize("names", [["bit_generator"], ["_bit_generator"], []])
def test_entropy_is_seeded_wherever_a_numpy_release_keeps_it(names):
    def draws():
        module = SimpleNamespace(**{name: SimpleNamespace() for name in names})
        seed_entropy(module, 7)
        return [getattr(module, name).randbits(64) for name in names]

    assert draws() == draws()


def test_without_a_sandbox_the_check_runs_only_on_request(box):
    cell = "open('runs.txt', 'a').write('x')\n1 / 0"
    assert "side effects" in box.capture(cell, env={"REPROBOX_SANDBOX": "none"})["check"]["reason"]
    assert box.capture(cell, flags=["--check"], env={"REPROBOX_SANDBOX": "none"})["check"]["verdict"] == "reproduced"
    assert "check" not in box.capture(cell, flags=["--no-check"])
    assert (box.folder / "runs.txt").read_text() == "xxx"


def test_files_that_reprobox_and_libraries_read_for_themselves_are_not_inputs(
    box, start_kernel, newest_python, tmp_path
):
    (tmp_path / "settings.json").write_text("{}")
    start_kernel(newest_python).restart(now=True)
    kernel = start_kernel(newest_python, ELSEWHERE=str(tmp_path / "settings.json"))
    kernel.run("import os\nopen(os.environ['ELSEWHERE']).close()\n1 / 0")
    kernel.run("%reprobox -o bug.tgz")
    assert not any(each["kind"] == "file" for each in box.inspect().get("stand_ins", ()))


def test_a_file_that_the_cells_created_needs_no_synthetic_data(box):
    bundle = box.capture(
        "import os\nos.mkdir('out')\nopen('out/a.csv', 'w').write('x,y')", "open('out/a.csv').read()[9]"
    )
    assert "stand_ins" not in bundle
    assert bundle["check"]["verdict"] == "reproduced"
