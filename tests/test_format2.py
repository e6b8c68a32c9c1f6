"""Every later release must be able to read and replay bundles of format 2."""

import sys

import pytest

from support import ROOT

FROZEN = ROOT / "tests" / "format2"


@pytest.mark.parametrize(("name", "match"), [("wrapped", "exact"), ("status", "weak"), ("structures", "exact")])
def test_a_bundle_opens_and_replays(box, name, match):
    bundle = FROZEN / f"{name}.reprobox.tar.gz"
    assert box.json("inspect", bundle)["format"] == 2
    assert box.replay_here(bundle=bundle)["match"] == match


@pytest.mark.parametrize("kind", ["expectation", "value", "warning", "time", "memory"])
def test_a_symptom_opens_and_replays(box, kind):
    bundle = FROZEN / f"{kind}.reprobox.tar.gz"
    assert box.json("inspect", bundle)["symptom"]["kind"] == kind
    if kind in ("expectation", "warning"):
        assert box.replay_here(bundle=bundle)["failure"]["kind"] == kind
    else:
        assert box.replay("inconclusive", "--python", sys.executable, bundle=bundle)["measure"]["kind"] == kind
