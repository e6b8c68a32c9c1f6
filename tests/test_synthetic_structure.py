"""Synthetic data keeps the structure of weights, model folders, containers, text tables and script variables."""

# ruff: noqa: E501 (each input is one line of a table)

import pickle
import subprocess
import sys
import textwrap

import pytest

from private_data import MARKER
from support import every_byte

FRAMEWORKS = ["torch", "transformers", "lightning", "keras", "jax", "h5py"]


def prepare(box, python, code):
    env = {"KERAS_BACKEND": "jax", "HOME": str(box.folder), "PATH": "/usr/bin"}
    subprocess.run([python, "-c", textwrap.dedent(code)], cwd=box.folder, env=env, check=True, capture_output=True)


def reproduces(box, python, cells, stand_ins, masking="--no-mask-data"):
    """The cells put their input's properties in the error message, so only matching synthetic data reproduces it."""
    captured = box.capture(*cells, python=python, flags=["--no-check", masking], env={"KERAS_BACKEND": "jax"})
    assert captured["failure"]["type"] == "LookupError", captured["failure"]["message"]
    assert captured["format"] == 2
    assert MARKER.lower().encode() not in every_byte(box.folder / "bug.tgz").lower()
    result = box.replay_here(python=python)
    assert (result["failure"]["message"], result["stand_ins"]) == (captured["failure"]["message"], stand_ins)
    assert box.run_export(python) == "LookupError"
    return captured


def test_safetensors(box, environment):
    python = environment("safetensors", "numpy")
    prepare(
        box,
        python,
        f"""
        import numpy as np, safetensors.numpy as st
        model = {{"fc.weight": np.ones((3, 4), "f2"), "fc.bias": np.ones(3), "steps": np.array(7), "m": np.ones(0, "?")}}
        st.save_file(model, "model.safetensors", {{"format": "np", "author": "{MARKER}"}})
        st.save_file({{"{MARKER}.smith": np.ones(2, "f4")}}, "people.safetensors")
        """,
    )
    cells = [
        "from safetensors.numpy import load_file\nmodel = load_file('model.safetensors')",
        "(person,) = load_file('people.safetensors').values()",
        "raise LookupError(sorted((k, v.shape, v.dtype) for k, v in model.items()), person.shape)",
    ]
    reproduces(box, python, cells, ["model.safetensors", "people.safetensors"], "--mask-data")


def test_a_tokenizer_keeps_its_settings_and_none_of_its_words(box, environment):
    python = environment("tokenizers==0.22.2")
    prepare(
        box,
        python,
        f"""
        import json, os, tokenizers
        os.mkdir("tuned")
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(["{MARKER} went home"] * 9, special_tokens=["<pad>"])
        tokenizer.add_tokens(["{MARKER}x"])
        tokenizer.save("tuned/tokenizer.json")
        json.dump({{"model_max_length": 77}}, open("tuned/tokenizer_config.json", "w"))
        labels = {{"id2label": {{0: "{MARKER}", 1: "b"}}, "label2id": {{"{MARKER}": 0, "b": 1}}}}
        labels.update(class_names=["{MARKER}"], label_map={{"{MARKER}": 0}}, train_file="/data/{MARKER}/train.csv")
        json.dump({{"model_type": "bert", "_name_or_path": "/{MARKER}", **labels}}, open("tuned/config.json", "w"))
        """,
    )
    cells = [
        "import json, tokenizers\nfolder = 'tuned'\nconfig = json.load(open(f'{folder}/config.json'))",
        "tok = tokenizers.Tokenizer.from_file(f'{folder}/tokenizer.json')",
        "raise LookupError(config['model_type'], len(config['label2id']), tok.get_vocab_size(), tok.encode('z<pad>').ids)",
    ]
    reproduces(box, python, cells, ["tuned"])
    (box.folder / "tuned/tokenizer.json").rename(box.folder / "tokenizer.json")
    alone = "import tokenizers\nraise LookupError(tokenizers.Tokenizer.from_file('tokenizer.json').get_vocab_size())"
    reproduces(box, python, [alone], ["tokenizer.json"])


CONTAINERS = {
    "bunch": ("sklearn.utils.Bunch(data=np.ones((5, 2)), frame=None)", "v.data.shape, sorted(v)"),
    "named": ("Split(np.ones(3), [MARK])", "v.train.shape, len(v.names), isinstance(v, Split)"),
    "dataclass": ("Batch(np.ones(4), Split(1, MARK))", "v.x.shape, type(v.meta).__name__, isinstance(v, Batch)"),
    "namespace": ("argparse.Namespace(rate=0.1, who=MARK)", "{k: type(each) for k, each in vars(v).items()}"),
    "parameters": ("collections.OrderedDict({'a.weight': np.ones(2), 'a.bias': np.ones(1)})", "list(v)"),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_keeps_its_class(box, name):
    value, traits = CONTAINERS[name]
    box.write("store.xyz", MARKER)
    classes = (
        f"import argparse, collections, dataclasses, numpy as np{', sklearn.utils' * (name == 'bunch')}\n"
        "Split = collections.namedtuple('Split', 'train names')\n"
        "@dataclasses.dataclass(frozen=True, slots=True)\nclass Batch:\n    x: object\n    meta: object\n"
        f"def load():\n    MARK = open('store.xyz').read()\n    return {value}"
    )
    reproduces(box, sys.executable, [classes, "v = load()", f"raise LookupError(type(v).__name__, {traits})"], ["v"])


def rows(line):
    return "".join(line(i, 1000.25 + 217 * i) + "\n" for i in range(40))


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


TABLES = {
    "thousands": ("name,amount\n" + rows(lambda i, x: f'{MARKER}{i},"{x:,.2f}"'), "utf-8", "thousands=','"),
    "german": ("name;amount\n" + rows(lambda i, x: f"{MARKER}{i};{german(x)}"), "utf-8", "sep=';', thousands='.', decimal=','"),
    "whole": ("name;amount\n" + rows(lambda i, x: f"{MARKER}{i};{german(x)[:-3]}"), "utf-8", "sep=';', thousands='.'"),
    "money": ("name,amount\n" + rows(lambda i, x: f'{MARKER}{i},"${x:,.2f}"'), "utf-8", "converters={1: lambda c: float(c.strip('$').replace(',', ''))}"),
    "cp1251": ("Имя;Сумма\n" + rows(lambda i, x: f"Иван{i};{x}".replace(".", ",")), "cp1251", "sep=';', decimal=',', encoding='cp1251'"),
    "shift-jis": ("名前,金額\n" + rows(lambda i, x: f"山田{i},{i}"), "shift_jis", "encoding='shift_jis'"),
    "utf-16-le": ("name\tamount\n" + rows(lambda i, x: f"{MARKER}{i}\t{x}"), "utf-16-le", "sep='\\t', encoding='utf-16-le'"),
    "title": (f"Report {MARKER};;\n;;\nname;amount;n\n" + rows(lambda i, x: f"{MARKER}{i};{x};{i}"), "utf-8", "sep=';', skiprows=2"),
    "windows": (("amount,n\n" + rows(lambda i, x: f"{x},{i}")).replace("\n", "\r\n"), "utf-8", "lineterminator='\\n'"),
}  # fmt: skip


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_written_in_its_original_format(box, name):
    text, encoding, options = TABLES[name]
    (box.folder / "in.csv").write_bytes(text.encode(encoding))
    # Inside the failing statement, so that only the file can be replaced with synthetic data.
    read = f"pd.read_csv('in.csv', {options})"
    captured = box.capture("import pandas as pd", f"raise LookupError({read}.dtypes.to_dict())", flags=["--no-check"])
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    assert box.replay_here()["failure"]["message"] == captured["failure"]["message"]


SCRIPT = """\
import pickle


def untouched(x):
    return abs(x)


def main():
    print("loading")
    with open("numbers.pkl", "rb") as file:
        numbers = pickle.load(file)
    numbers = [untouched(each) for each in numbers]
    assert untouched.__code__.co_names == ("abs",)
    raise LookupError(len(numbers), max(numbers))


if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("command", [["train.py"], ["-m", "train"]])
def test_a_statement_in_a_script_gets_a_synthetic_result(box, command):
    box.write("train.py", SCRIPT)
    (box.folder / "numbers.pkl").write_bytes(pickle.dumps(list(range(50))))
    captured = box.json("capture", "-o", "bug.tgz", "--", sys.executable, *command)
    assert [(each["script"], each["line"]) for each in captured["stand_ins"]] == [("train.py", 10)]
    assert [frame["line"] for frame in captured["failure"]["frames"][-2:]] == [18, 14]
    assert box.replay_here()["failure"]["message"] == "(50, 49)"
    assert box.run_export(sys.executable) == "LookupError"
    box.run("shrink", "bug.tgz", "--here", "--python", sys.executable, "-o", "small.tgz")
    assert "stand_ins" not in box.json("inspect", "small.tgz")
    box.replay_here(bundle="small.tgz")


NET = "torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.BatchNorm2d(2))"
FINITE = "bool(net.eval()(torch.ones(1, 1, 4, 4)).isfinite().all())"
DENSE = "keras.Sequential([keras.Input((3,)), keras.layers.Dense(2), keras.layers.BatchNormalization()])"
PREDICTS = "[w.shape for w in net.weights], bool(np.isfinite(net(np.ones((1, 3)))).all())"
BERT = "transformers.BertConfig(vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=2, id2label={0: M, 1: 'b'})"
MODULE = (
    "class Net(lightning.LightningModule):\n    def __init__(self, width, who):\n        super().__init__()\n"
    "        self.save_hyperparameters()\n        self.fc = torch.nn.Linear(width, 1)\n"
    "    def training_step(self, x): return self.fc(x).sum()\n"
    "    def configure_optimizers(self): return torch.optim.Adam(self.parameters())\n"
)
FIT = (
    "t = lightning.Trainer(max_epochs=1, logger=False); t.fit(Net(7, M), torch.utils.data.DataLoader(torch.ones(2, 7)))"
)
# Each entry: imports, file name, code that saves the file (M is a private word), code that loads it, values to compare.
MODELS = {
    "checkpoint": (
        "import argparse, numpy as np, torch", "c.pt",
        f"net = {NET}.bfloat16(); torch.save({{'net': net.state_dict(), 'epoch': 3, 'best': np.float64(1), 'seen': np.ones(2), 'args': argparse.Namespace(who=M)}}, F)",
        f"c = torch.load(F, weights_only=False); net = {NET}; net.load_state_dict(c['net'])",
        f"{{k: type(v) for k, v in c.items()}}, c['epoch'], c['net']['0.bias'].dtype, c['net']._metadata, {FINITE}",
    ),
    "legacy": (
        "import torch, zipfile", "c.pth", f"torch.save({NET}.state_dict(), F, _use_new_zipfile_serialization=False)",
        f"net = {NET}; net.load_state_dict(torch.load(F, weights_only=False))", f"zipfile.is_zipfile(F), {FINITE}",
    ),
    "whole": ("import torch", "net.pt", f"torch.save({NET}, F)", "net = torch.load(F, weights_only=False)", f"net, {FINITE}"),
    "lightning": (
        f"import lightning, torch\n{MODULE}", "last.ckpt", f"{FIT}; t.save_checkpoint(F)", "net = Net.load_from_checkpoint(F)", "net.fc",
    ),
    "transformers": (
        "import transformers", "tuned", f"transformers.BertForSequenceClassification({BERT}).save_pretrained(F)",
        "net, info = transformers.AutoModelForSequenceClassification.from_pretrained(F, output_loading_info=True)",
        "net.num_parameters(), info",
    ),
    "keras": ("import keras, numpy as np", "net.keras", f"{DENSE}.save(F)", "net = keras.models.load_model(F)", PREDICTS),
    "keras-h5": ("import keras, numpy as np", "net.h5", f"{DENSE}.save(F)", "net = keras.models.load_model(F)", PREDICTS),
    "keras-weights": (
        "import keras, numpy as np", "net.weights.h5", f"{DENSE}.save_weights(F)", f"net = {DENSE}; net.load_weights(F)", PREDICTS,
    ),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", MODELS)
def test_a_synthetic_model_file_loads_in_its_framework(box, environment, name):
    imports, file, save, load, traits = MODELS[name]
    python = environment(*FRAMEWORKS)
    prepare(box, python, f"{imports}\nF, M = {file!r}, {MARKER!r}\n{save}")
    reproduces(box, python, [imports, f"F = {file!r}\n{load}", f"raise LookupError({traits})"], [file])
