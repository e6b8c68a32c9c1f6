"""A new build under an old version is tried as it is now, whatever the cache holds."""

import pytest

from index import FAILS, WORKS, Index, wheel


@pytest.fixture
def own(box, environment, tmp_path):
    """An index whose oven 1.1 fails, with a bundle of that."""
    with Index() as index:
        box.env.update(index.env)
        index.add("oven", "1.1", FAILS)
        index.add("timer", "1.0")
        python = environment("oven", f"unused; os_name == '{tmp_path.name}'", index=index)
        box.capture("import oven", "oven.fit()", python=python, flags=["--no-check"])
        yield index


def republish(index, version, code, **options):
    index.pages["oven"] = [file for file in index.pages["oven"] if f"-{version}-" not in file["filename"]]
    index.add("oven", version, code, **options)


def test_a_release_that_the_index_replaces(box, own):
    for verdict, code in [("reproduced", FAILS), ("passed", WORKS), ("reproduced", FAILS + "\n")]:
        republish(own, "1.2.dev0", code)
        box.replay(verdict, "--with", "oven==1.2.dev0")


def test_the_reporters_release_is_replaced(box, own):
    box.replay("reproduced")
    republish(own, "1.1", WORKS)
    box.replay("passed", "--with", "oven==1.1")


def test_a_new_build_brings_its_requirements(box, own):
    own.add("oven", "1.2", FAILS)
    box.replay("reproduced", "--with", "oven==1.2")
    republish(own, "1.2", WORKS, requires=["timer"])
    assert box.replay("passed", "--with", "oven==1.2")["packages"]["timer"] == "1.0"


@pytest.mark.parametrize("offline", ["no", "by variable", "by file"])
def test_a_wheel_that_is_rebuilt_in_a_folder_of_links(box, own, tmp_path, offline):
    links = tmp_path / "dist"
    links.mkdir()
    env = {"UV_FIND_LINKS": str(links)}
    if offline == "by variable":
        env["UV_OFFLINE"] = "1"
    elif offline == "by file":
        env["UV_CONFIG_FILE"] = str(box.write("own.toml", "offline = true"))
    name, data = wheel("knob", "1.0", {"knob.py": ""})
    (links / name).write_bytes(data)
    for verdict, code, requires in [("reproduced", FAILS, []), ("passed", WORKS, ["knob"])]:
        name, data = wheel("oven", "1.2", {"oven.py": code}, requires)
        (links / name).write_bytes(data)
        assert box.replay(verdict, "--with", "oven==1.2", env=env)["packages"].keys() == {"oven", *requires}


def test_a_bisection_sees_the_new_build(box, own):
    own.add("oven", "0.9", WORKS)
    for first_bad, code in [("1.1", WORKS), ("1.0", FAILS)]:
        republish(own, "1.0", code)
        assert box.json("bisect", "bug.tgz", "--good", "0.9")["first_bad"] == first_bad


def test_an_unchanged_release_is_installed_once(box, own):
    own.add("oven", "1.2", WORKS)
    said = [box.run("replay", "bug.tgz", "--with", "oven==1.2").stderr for _ in range(2)]
    assert ["installing" in each for each in said] == [True, False]
