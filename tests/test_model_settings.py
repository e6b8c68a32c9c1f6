"""Synthetic models and data files contain no prompt, statistic or other private value from the original's settings."""

import argparse
import json
import pickle
import re
import shlex
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest

from private_data import MARKER
from reprobox._describing import _profile, _profile_files
from reprobox._synthetic._synth import synthetic_value
from reprobox._synthetic._synth_files import synthetic_file
from support import every_byte

PRIVATE = [MARKER, MARKER.lower(), "KESTREL77", "7391", "48151623", "52.9", "秘密"]
TEMPLATE = (
    "{# by Xylophone #}{% set pin = 7391 %}{% set intro = 'You work for Xylophone.\\nThe code is KESTREL77' %}"
    "{{ bos_token + intro }}{% for m in messages %}"
    "{% if m['role'] not in ['user', 'doctor'] %}{{ raise_exception('Only xylophone roles are supported') }}{% endif %}"
    "<|im_start|>{{ m.role | upper }} [TURN] 秘密の話 {{ m['ward_notes'] ~ \"it's 48151623 }} xylophone\" }}\n"
    "{% endfor %}{% raw %}{{ Xylophone }}{% endraw %}{{ {'a': {'b': 1}} | tojson }}"
)


def synthetic_copy(path, words=()):
    """Write a synthetic copy of a file or a folder, and return its path."""
    recipe = json.dumps(_profile_files.Files(list(words), list(words), [], [], {}).any(str(path)), ensure_ascii=False)
    assert [each for each in PRIVATE if each in recipe] == []
    made = path.parent / "made" / path.name
    synthetic_file(str(made), json.loads(recipe))
    return made


def model(folder, files):
    for name, content in {"tokenizer_config.json": {"additional_special_tokens": ["[TURN]"]}, **files}.items():
        (folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "model" / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder / "model"


def test_a_template_keeps_its_syntax_its_tokens_and_the_codes_words(tmp_path):
    made = synthetic_copy(model(tmp_path, {"chat_template.jinja": TEMPLATE}), ["doctor"])
    assert re.sub("zq[a-z]+", "_", (made / "chat_template.jinja").read_text()) == (
        "{# _ _ #}{% set pin = 8000 %}{% set intro = '_ _ _ _.\\n_ _ _ _' %}"
        "{{ bos_token + intro }}{% for m in messages %}"
        "{% if m['role'] not in ['user', 'doctor'] %}{{ raise_exception('Only _ roles are supported') }}{% endif %}"
        "<|im_start|>{{ m.role | upper }} [TURN] _ {{ m['ward_notes'] ~ \"_'s 11111111 }} _\" }}\n"
        "{% endfor %}{% raw %}{{ _ }}{% endraw %}{{ {'a': {'b': 1}} | tojson }}"
    )


@pytest.mark.parametrize(
    "broken", ["{{ 'It's Xylophone's' }}", "{{ a } Ask Xylophone {{ b }}", "{% if a Xylophone", "{{ 'Xylophone }}"]
)
def test_a_broken_template_keeps_its_syntax_but_not_its_text(tmp_path, broken):
    made = (synthetic_copy(model(tmp_path, {"chat_template.jinja": broken})) / "chat_template.jinja").read_text()
    assert [mark for mark in made if not mark.isalpha()] == [mark for mark in broken if not mark.isalpha()]


def test_free_text_is_replaced_in_every_settings_file(tmp_path):
    options = {
        "architectures": ["LlamaForCausalLM"], "hidden_act": "gelu_new", "peft_type": "LORA", "rope_theta": 500000.0,
        "max_position_embeddings": 131072, "mlp_ratio": 2.6666667, "eos_token": "<｜end▁of▁sentence｜>", "d_ff": 2816,
    }  # fmt: skip
    private = {
        "task_specific_params": {"summary": {"prefix": "xylophone: "}}, "greeting": "Hello from xylophone",
        "contact": "xylophone@example.com", "discount": "KESTREL77", "site_name": MARKER, "lat": 52.918273,
        "max_salary": 48151623, "target_mean": 7391, "about": "秘密", "by": {"Ann Xylophone": 1},
    }  # fmt: skip
    named = [{"name": "default", "template": TEMPLATE}, {"name": "xylophone", "template": "xylophone"}]
    files = {
        "config.json": {**options, **private},
        "generation_config.json": {"stop_strings": ["xylophone"]},
        "tokenizer_config.json": {"chat_template": named, "default_system_prompt": "xylophone"},
        "chat_template.json": {"chat_template": TEMPLATE},
        "additional_chat_templates/xylophone.jinja": TEMPLATE,
        "config_sentence_transformers.json": {
            "prompts": {"query": "xylophone: ", "xylophone": ""},
            "default_prompt_name": "xylophone",
        },
    }
    made = synthetic_copy(model(tmp_path, files))
    read = {name: json.loads((made / name).read_text()) for name in files if name.endswith(".json")}
    assert {key: read["config.json"][key] for key in options} == options
    assert read["tokenizer_config.json"]["chat_template"][0]["name"] == "default"
    assert len(list(made.glob("additional_chat_templates/zq*.jinja"))) == 1
    prompts = read["config_sentence_transformers.json"]
    assert list(prompts["prompts"]) == ["query", prompts["default_prompt_name"]]


RENDER = """
import json, os, jinja2
def refuse(message):
    raise jinja2.TemplateError(message)
source = json.load(open(os.path.join('model', 'tokenizer_config.json')))['chat_template']
def render(*roles):
    messages = [dict(role=role, ward_notes='') for role in roles]
    return jinja2.Template(source).render(messages=messages, bos_token='', raise_exception=refuse)
"""


def test_a_template_renders_and_fails_as_it_did(box, environment):
    python = environment("jinja2==3.1.6")
    model(box.folder, {"tokenizer_config.json": {"chat_template": TEMPLATE}})
    bundle = box.capture(RENDER, "assert '<|im_start|>DOCTOR' in render('doctor')", "render('nurse')", python=python)
    assert (bundle["check"]["verdict"], bundle["failure"]["cell"]) == ("reproduced", 3)
    assert b"KESTREL77" not in every_byte(box.folder / "bug.tgz")

    box.write("notebook.py", f"# %%\n{RENDER}\n# %%\nassert 'kestrel' not in render('user').lower()\n")
    output = box.run("capture", "notebook.py", "-o", "bug.tgz", "--python", python).stdout
    assert "--include model" in output
    suggested = shlex.split(output.partition("run reprobox ")[2].partition("\n")[0])
    assert "reproduced in a new process and an empty folder" in box.run(*suggested).stdout


def test_keras_layers_keep_no_statistic(tmp_path):
    array = {"class_name": "__numpy__", "config": {"value": [7391.0, 52.9], "dtype": "float32"}}
    layers = [
        {"class_name": "Normalization", "config": {"name": "Scale_1", "mean": [52.9, 7391], "variance": array}},
        {"class_name": "Discretization", "config": {"bin_boundaries": [0.0, 52.9, 7391.0]}},
        {"class_name": "Dense", "config": {"units": 1500, "bias_initializer": {"config": {"value": 52.918}}}},
        {"class_name": "Prompted", "config": {"header": "Ask xylophone first"}},
    ]
    with h5py.File(tmp_path / "net.h5", "w") as file:
        file.attrs.update(keras_version="3.1.0", model_config=json.dumps({"config": {"layers": layers}}), by=MARKER)
    with h5py.File(synthetic_copy(tmp_path / "net.h5")) as file:
        made = [layer["config"] for layer in json.loads(file.attrs["model_config"])["config"]["layers"]]
    assert (made[0]["name"], made[0]["mean"], made[2]["units"]) == ("Scale_1", [60, 8000], 1500)
    assert made[1]["bin_boundaries"] == [0, 60, 8000]


def test_a_checkpoint_keeps_its_settings_and_no_value(tmp_path):
    kept = {"epoch": 3, "lr": 0.001, "betas": (0.9, 0.999), "width": 4096, "torch_version": "2.1.0"}
    private = {"pin": 7391, "lat": "52.918273", "mean": 52.9, "ids": {48151623: 1}, "args": argparse.Namespace(n=7391)}
    private["people"] = {"xylophone": {"age": 1}, "other": {"age": 2}}
    with zipfile.ZipFile(tmp_path / "c.pt", "w") as archive:
        archive.writestr("c/data.pkl", pickle.dumps({**kept, **private}, 2))
    made = pickle.loads(zipfile.ZipFile(synthetic_copy(tmp_path / "c.pt")).read("archive/data.pkl"))
    assert {key: made[key] for key in kept} == kept


def test_hdf5_attributes_hold_no_value(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.full(30, 7391), fillvalue=48151623).attrs["lat"] = 52.918273
        file.attrs.update(pin=7391, who=MARKER, place=np.full(25, 52.918273))
    with h5py.File(synthetic_copy(tmp_path / "a.h5", ["x", "pin"])) as file:
        assert (len(set(file["x"])), "pin" in file.attrs) == (1, True)


@pytest.mark.parametrize("labels", [[MARKER, "b"], [48151623, 5], [52.918273, 1.5]])
def test_parquet_keeps_no_label_of_a_pivot_and_no_first_id(tmp_path, labels):
    table = pd.DataFrame(1, pd.RangeIndex(48151623, 48151653), pd.Index(labels, name="who"))
    table.attrs["by"] = MARKER
    table.to_parquet(tmp_path / "a.parquet")
    made = pd.read_parquet(synthetic_copy(tmp_path / "a.parquet"))
    assert (made.shape, type(made.index)) == ((30, 2), pd.RangeIndex)


def test_a_dtype_has_no_fill_value():
    recipe = _profile.Profiler((), (), 100).parts([pd.Series([7391, 1] * 15, dtype=pd.SparseDtype(int, 7391))])
    assert "7391" not in json.dumps(recipe)
    assert isinstance(synthetic_value(recipe).dtype, pd.SparseDtype)


def test_a_word_is_not_kept_just_because_a_configuration_file_contains_it(box):
    model(box.folder, {"chat_template.jinja": TEMPLATE})
    box.write("prompts.yaml", "example: Xylophone has the PIN 7391")
    bundle = box.capture("paths = 'prompts.yaml', 'model'\n1 / 0", flags=["--no-check"])
    recipes = json.dumps(bundle["stand_ins"])
    assert [each in recipes for each in ("im_start", MARKER, "7391")] == [True, False, False]
