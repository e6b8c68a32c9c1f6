"""Every later release must be able to read everything that release 0.1.0 stored."""

import os
import shutil
import sys

import pytest

from support import ROOT, by_name

FROZEN = ROOT / "tests" / "format1"
DIGESTS = {
    "exception": "sha256:361c7193cd2c0d342dc55af047590ec63aad6920b06001773a7f7cd6d7ac67ca",
    "death": "sha256:11f9ebdaeefa72110088653996e3bc387d5d02bf7a5c5ad68a62c6ddec736cbd",
    "stand-ins": "sha256:f069cc0a94ed9db35a67b7af841c0c78840dccff9b73992d42306f7c5355e418",
    "receipts": "sha256:361c7193cd2c0d342dc55af047590ec63aad6920b06001773a7f7cd6d7ac67ca",
}


@pytest.fixture(autouse=True)
def home(box):
    shutil.copytree(FROZEN / "home", box.env["REPROBOX_HOME"], copy_function=shutil.copy)


@pytest.mark.parametrize("name", DIGESTS)
def test_a_bundle_verifies_with_its_key_and_replays(box, index, name):
    bundle = FROZEN / f"{name}.reprobox.tar.gz"
    verified = box.json("verify", bundle)
    assert (verified["digest"], verified["signers"][0]["trusted"]) == (DIGESTS[name], "you")
    result = box.replay("reproduced", "--python", sys.executable, bundle=bundle)
    assert result["match"] == "exact"
    assert result.get("stand_ins") == (["rows.csv", "limits"] if name == "stand-ins" else None)


def test_receipts_and_the_last_good_environment_are_readable(box):
    matrix, bisection = box.json("inspect", FROZEN / "receipts.reprobox.tar.gz")["receipts"]
    assert [run["verdict"] for run in matrix["runs"]] == ["passed", "reproduced"]
    assert bisection["bisection"]["first_bad"] == "2.10.0"
    changes = box.json("diff", FROZEN / "exception.reprobox.tar.gz")["changes"]
    assert changes == [{"name": "toy", "from": "2.8.0", "to": "3.0.0"}]


def test_a_dead_kernels_journal_can_be_captured(box):
    shutil.copytree(FROZEN / "journal", os.path.join(box.env["REPROBOX_HOME"], "journals", "frozen"))
    bundle = box.json("capture", "--last", "--no-check", "-o", "bug.tgz")
    assert bundle["failure"]["message"] == "F shape.cc:18] Check failed: size >= 0"
    assert by_name(bundle["variables"])["shape"]["shape"] == [2]
    box.replay_here()


def test_an_interrupted_bisection_starts_afresh(box, index):
    result = box.json("bisect", FROZEN / "exception.reprobox.tar.gz", "--good", "2.8.0")
    assert not any(trial.get("resumed") for trial in result["trials"])
    assert result["first_bad"] == "2.10.0"
