"""With --changed, a run passes only if it produces the value from before the change."""

import pytest

from index import Index

MEANS = {"1.0": "1.0", "1.1": "2.0", "1.2": "2.0", "1.3": "2.5", "1.4": "2.5", "1.5": "float('nan')", "1.6": "None"}


@pytest.fixture
def kiln(box, environment):
    """Returns a function that publishes releases, and captures one of them."""
    with Index() as index:
        box.env.update(index.env)

        def capture(means, version):
            for each, mean in means.items():
                index.add("kiln", each, f"def mean(): return {mean}")
            python = environment(f"kiln=={version}", index=index)
            box.capture("import kiln", "loss = kiln.mean()", python=python, flags=["--changed=loss", "--no-check"])
            return index

        yield capture


def test_a_third_value_is_different(box, kiln, environment):
    index = kiln({"0.8": "None", "0.9": "float('inf')", **MEANS, "1.7": "2.0"}, "1.4")
    older = {"0.8": "different", "0.9": "different", "1.0": "passed"}
    verdicts = {**older, "1.3": "reproduced", "1.6": "different", "1.7": "passed"}
    runs = box.replay("reproduced", *(f"--each=kiln=={version}" for version in verdicts))["runs"]
    assert [run["verdict"] for run in runs] == list(verdicts.values())
    broken = environment("kiln==1.5", index=index)
    assert "kiln 1.2" in box.replay_here("different", python=broken)["reason"]
    box.replay_here("passed", "--git-bisect", python=broken)
    assert box.json("bisect", "bug.tgz", "--find-fix", status=1)["first_fixed"] == "1.7"


def test_a_third_value_is_not_a_fix(box, kiln):
    kiln(MEANS, "1.4")
    assert not box.json("bisect", "bug.tgz", "--find-fix", status=1).get("first_fixed")
    assert not box.json("bisect", "bug.tgz", "--good", "1.6", status=1).get("first_fixed")
    triage = box.json("triage", "bug.tgz")
    assert (triage["fixed"]["answer"], triage["newest"][0]["verdict"]) == ("unknown", "different")


def test_without_an_earlier_value_the_replay_is_inconclusive(box, kiln):
    kiln({"1.3": "2.5", "1.4": "2.5", "1.5": "2.0"}, "1.4")
    assert "reprobox bisect" in box.replay("inconclusive", "--with", "kiln==1.5")["hints"][0]
