import hashlib
import json
import socket

from support import by_name, every_byte


def noise(seed, length):
    """Return a fake secret. It is generated at run time, so that secret scanners do not flag this file."""
    digest = hashlib.sha512(seed.encode()).hexdigest()
    return "".join(c.upper() if i % 3 else c for i, c in enumerate(digest))[:length]


SECRETS = {
    "code": "ghp_" + noise("code", 36),
    "comment": "hf_" + noise("comment", 34),
    "module": "glpat-" + noise("module", 20),
    "url": noise("url", 14),
    "environment": noise("environment", 18),
    "set by a cell": noise("cell", 18),
    "magic": noise("magic", 18),
    "file": "AKIA" + "QWERTYUIOPASDFGH",
    "utf-16": noise("utf-16", 18),
    "jupyter": noise("jupyter", 48),
    "allowed": noise("allowed", 18),
    "pem": noise("pem", 64),
    "user": "gwendolyn",
}


def test_planted_secrets_are_masked_everywhere_and_the_bundle_still_replays(box, start_kernel, newest_python, tmp_path):
    s = SECRETS
    home = tmp_path / "people" / s["user"]
    box.write(f"{home}/notes/today.txt", f"by {s['user']}.")
    box.write("settings.py", f"GITLAB = {s['module']!r}")
    box.write("config.json", json.dumps({"aws": s["file"], s["code"]: "found"}))
    box.write("key.pem", f"-----BEGIN RSA PRIVATE KEY-----\n{s['pem']}\n{s['pem']}\n-----END RSA PRIVATE KEY-----\n")
    box.write("private.txt", s["set by a cell"])
    (box.folder / "windows.env").write_text(f"DB_PASSWORD={s['utf-16']}\r\n", encoding="utf-16")
    box.write("server.log", f"http://localhost:8888/lab?token={s['jupyter']} on {socket.gethostname()}\n")
    env = {"HOME": str(home), "USER": s["user"], "WANDB_API_KEY": s["environment"], "TF_TOKEN_app": s["allowed"]}
    kernel = start_kernel(newest_python, **env)
    for cell in [
        f"import json, os, sys, settings\ntoken = {s['code']!r}  # or {s['comment']}",
        f"%env SERVICE_SECRET={s['magic']}\ndatabase = 'postgres://me:{s['url']}@db/x'",
        "if os.path.exists('private.txt'):\n    os.environ['MY_TOKEN'] = open('private.txt').read()",
        "print(os.getenv('MY_TOKEN'), os.environ['WANDB_API_KEY'], os.environ['HOME'], file=sys.stderr)",
        f"notes = open('{home}/notes/today.txt').read() + open(os.path.expanduser('~/notes/today.txt')).read()",
        "assert token.startswith('ghp_') and len(token) == 40 and '=' in open('windows.env', encoding='utf-16').read()",
        "raise ValueError(json.load(open('config.json'))[token], database, settings.GITLAB, notes)",
    ]:
        kernel.run(cell)
    flags = "--include config.json --include key.pem --include windows.env --include ~/notes --log server.log --outputs"
    shown = kernel.run(f"%reprobox -o bug.tgz {flags}")
    assert "value of WANDB_API_KEY" in shown.text, shown.stderr
    content = every_byte(box.folder / "bug.tgz")
    assert b"found" in content
    leaked = [
        where for where, secret in s.items() if secret.encode() in content or secret.encode("utf-16-le") in content
    ]
    assert leaked == []
    (home / "notes" / "today.txt").unlink()
    assert box.replay_here(python=newest_python)["match"] == "exact"


def test_a_commands_arguments_are_masked(box):
    secret = noise("argument", 20)
    box.write("job.py", "import sys\nraise ValueError(sys.argv)")
    box.run("capture", "-o", "bug.tgz", "--", "python", "job.py", "--api-key", secret)
    assert secret.encode() not in every_byte(box.folder / "bug.tgz")
    assert box.replay_here()["match"] == "exact"


def test_ordinary_code_is_left_as_it_is(box):
    code = (
        "tokenizer = 'bert-base-uncased'\npad_token = '<|endoftext|>'\nkey = 'val_f1_macro_2023'\n"
        "cache_key = 'resnet50_imagenet1k_v2_224'\noptimizer = 'adam'\nmax_tokens = 1024000\n"
        "url = f'https://{key}:{tokenizer}@example.com/home/page'\nraise KeyError(key)"
    )
    bundle = box.capture(code, env={"USER": "adam", "TOKENIZERS_PARALLELISM": "tokenizer"})
    assert bundle["cells"][0]["source"] == code
    assert bundle["cells"][0]["code"] == code + "\n"
    assert by_name(bundle["variables"]).keys() >= {"key", "pad_token"}
