"""The user's uv and pip settings decide where packages come from, and have no other effect on a replay."""

import os
import shutil
import ssl
import subprocess

import pytest

from index import FAILS, WORKS, Index, publish_toys
from support import by_name, free_port, uv

HARMFUL_VARIABLES = {
    "UV_COMPILE_BYTECODE": "1",
    "UV_EXCLUDE_NEWER": "2001-01-01",
    "UV_LINK_MODE": "symlink",
    "UV_VENV_SEED": "1",
    "UV_REQUIRE_HASHES": "1",
    "UV_NO_BINARY": "1",
    "UV_WORKING_DIR": "/nowhere",
    "UV_TORCH_BACKEND": "unknown",
}
HARMFUL_FILE = """exclude-newer = "2001-01-01"
link-mode = "symlink"
required-version = "==0.1"
override-dependencies = ["toy==3.1.0"]
constraint-dependencies = ["toy<1"]
[pip]
require-hashes = true
target = "elsewhere"
generate-hashes = true
"""


@pytest.fixture(autouse=True)
def _bug(box, index, environment, tmp_path, monkeypatch):
    """A failure of toy 3.0.1, on a machine with an empty cache and no settings."""
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index), flags=["--no-check"])
    del box.env["UV_DEFAULT_INDEX"]
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_", "SSL_")) or name.endswith("_CA_BUNDLE"):
            monkeypatch.delenv(name)
    box.env.update(XDG_CONFIG_HOME=str(tmp_path / "config"), PIP_CONFIG_FILE=str(box.folder / "pip.conf"))
    pip_conf(box)
    box.env["REPROBOX_CACHE"] = str(box.folder / "project/cache")


def check_commands(box):
    """Check that replay, bisect and doctor succeed, and return doctor's checks."""
    assert box.replay("reproduced")["packages"] == {"toy": "3.0.1"}
    assert box.json("bisect", "bug.tgz", "--package", "toy", "--good", "2.9.1", "--confirm=1")["first_bad"] == "2.10.0"
    return by_name(box.json("doctor")["checks"])


def pip_conf(box, **settings):
    """Write pip.conf as Notepad would. `cert` is cleared, since the system's pip.conf may set it."""
    lines = [f"{name.replace('_', '-')} = {value}" for name, value in {"cert": "", **settings}.items()]
    (box.folder / "pip.conf").write_text("\r\n".join(["[global]", *lines]), encoding="utf-8-sig")


@pytest.mark.parametrize("version", ["newest", "oldest"])
def test_uvs_other_settings_have_no_effect(box, index, tmp_path, version):
    if version == "oldest":
        uv("pip", "install", "--target", tmp_path / "old", "uv==0.9.0", env={"UV_SYSTEM_CERTS": "1"})
        box.env["REPROBOX_UV"] = str(tmp_path / "old/bin/uv")
    box.env.update(HARMFUL_VARIABLES)
    box.write("../config/uv/uv.toml", f'index-url = "{index.url}"\n{HARMFUL_FILE}')
    # The cache is inside this project.
    overrides = '[project]\nname = "p"\nversion = "1"\n[tool.uv]\noverride-dependencies = ["toy==3.1.0"]\n'
    box.write("project/pyproject.toml", overrides)
    assert check_commands(box)["environment"]["status"] == "ok"


def test_an_old_uv_is_reported_with_the_required_version(box):
    program = box.write("uv", "#!/bin/sh\necho uv 0.5.11\n")
    program.chmod(0o755)
    box.env["REPROBOX_UV"] = str(program)
    assert "needs uv 0.9 or later" in box.run("replay", "bug.tgz", status=2).stderr
    assert "is 0.5.11" in box.run("doctor", status=1).stdout


def test_doctor_fails_where_a_replay_would(box, index):
    program = box.write(
        "uv", f'#!/bin/sh\ncase "$*" in *venv*) echo broken >&2; exit 2;; esac\nexec {shutil.which("uv")} "$@"'
    )
    program.chmod(0o755)
    box.env.update(index.env, REPROBOX_UV=str(program))
    box.run("replay", "bug.tgz", status=2)
    assert "broken" in by_name(box.json("doctor", status=1)["checks"])["environment"]["detail"]


def test_an_unreachable_extra_index_is_skipped_as_in_pip(box, index):
    unreachable = f"http://127.0.0.1:{free_port()}/simple"
    pip_conf(
        box,
        index_url=index.url,
        extra_index_url=unreachable.replace("//", "//me:secret@"),
        find_links=unreachable + "/links",
    )
    assert f"pip's settings name {unreachable}, which is unreachable" in check_commands(box)["index"]["detail"]
    assert unreachable in box.run("bisect", "bug.tgz", "--package", "toy", "--good", "2.9.1", "--confirm=1").stdout
    assert unreachable in box.replay("inconclusive", "--with", "toy==9")["notes"][0]
    index.fault = lambda path: 500
    box.run("replay", "bug.tgz", "--with", "toy==2.8.0", status=2)


def test_a_temporary_failure_of_an_extra_index_is_an_error_and_not_a_verdict(box, index):
    with Index() as extra:
        extra.add("toy", "4.0", WORKS)
        pip_conf(box, index_url=index.url, extra_index_url=extra.url)
        assert box.replay("passed", "--with", "toy==latest")["packages"] == {"toy": "4.0"}
        extra.fault = lambda path: 500
        assert "is no longer reachable" in box.run("replay", "bug.tgz", "--with", "toy==latest", status=2).stderr


def test_settings_for_other_programs_do_not_block_uvs_own_index(box, index):
    pip_conf(box, proxy=f"127.0.0.1:{free_port()}")
    box.env.update(index.env, REQUESTS_CA_BUNDLE="/gone.pem", NO_PROXY="", no_proxy="")
    box.env["XDG_CONFIG_HOME"] = str(box.write("not-a-folder", ""))
    box.replay("reproduced", "--with", "toy==3.0.1")


def test_an_error_in_uvs_settings_shows_no_password(box):
    box.write("../config/uv/uv.toml", 'index = "https://me:secret@mirror.invalid/simple"')
    stderr = box.run("replay", "bug.tgz", status=2).stderr
    assert "uv.toml" in stderr
    assert "secret" not in stderr


def test_pips_no_index(box, index, tmp_path):
    (tmp_path / "wheels").mkdir()
    for name, data in index.files.items():
        (tmp_path / "wheels" / name).write_bytes(data)
    pip_conf(box, no_index="true", find_links=tmp_path / "wheels", index_url=f"http://127.0.0.1:{free_port()}")
    check_commands(box)


@pytest.fixture
def authority(tmp_path):
    """A folder with a company's certificate authority, and a certificate and key that it issued for 127.0.0.1."""
    folder = tmp_path / "company"
    (folder / "store").mkdir(parents=True)
    make = "openssl req -x509 -newkey rsa:2048 -nodes"
    for command in (
        f"{make} -subj /CN=company -out store/authority.pem -keyout authority.key",
        f"{make} -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE "
        "-CA store/authority.pem -CAkey authority.key -out site.crt -keyout site.key",
        "cat site.crt site.key > site.pem; openssl rehash store",
    ):
        subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("trust", ["cert", "trusted-host", "system", "client-cert"])
def test_a_company_mirror_works_with_each_tls_setting(box, authority, trust):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "site.pem")
    settings = {"cert": authority / "store/authority.pem"}
    if trust == "client-cert":
        context.load_verify_locations(settings["cert"])
        context.verify_mode, settings[trust] = ssl.CERT_REQUIRED, authority / "site.pem"
    elif trust != "cert":
        settings = {trust: "127.0.0.1"}
    with Index(context) as mirror:
        publish_toys(mirror)
        pip_conf(box, index_url=mirror.url)
        box.env["UV_HTTP_RETRIES"] = "0"
        assert "SSL_CERT_FILE" in box.run("replay", "bug.tgz", status=2).stderr or trust == "client-cert"
        pip_conf(box, index_url=mirror.url, **settings)
        if trust == "system":
            box.binary = str(with_system_certificates(box, authority / "store"))
        check_commands(box)


def with_system_certificates(box, store):
    """Return a script that runs reprobox with `store` in place of the system's trusted certificates."""
    shutil.copy(store / "authority.pem", store / "ca-certificates.crt")
    script = f'mount --bind {store} /etc/ssl/certs && exec {box.binary} "$@"'
    program = box.write("reprobox", f"#!/bin/sh\nexec unshare --map-root-user --mount sh -c '{script}' sh \"$@\"\n")
    program.chmod(0o755)
    return program


def test_pips_proxy_is_used_and_reprobox_sets_its_user_agent(box):
    agents = set()
    with Index() as proxy:
        proxy.add("toy", "3.0.1", FAILS)
        proxy.heard = lambda headers: agents.add(headers["User-Agent"].partition("/")[0])
        pip_conf(box, index_url=f"http://mirror.invalid{proxy.prefix}/simple", proxy=proxy.url.split("/")[2])
        box.replay("reproduced", "--with", "toy==3.0.1")
    assert agents == {"uv", "reprobox"}
