"""Bundles of format 2 must open whole in every later release."""

import pytest

from support import ROOT

FROZEN = ROOT / "tests" / "format2"


@pytest.mark.parametrize(("name", "match"), [("wrapped", "exact"), ("status", "weak"), ("structures", "exact")])
def test_a_bundle_opens_and_replays(box, name, match):
    bundle = FROZEN / f"{name}.reprobox.tar.gz"
    assert box.json("inspect", bundle)["format"] == 2
    assert box.replay_here(bundle=bundle)["match"] == match
