"""When a version is rebuilt and published again, a replay uses the new build and not the cached one."""

import pytest

from index import FAILS, WORKS, Index, wheel


@pytest.fixture
def oven_index(box, environment, tmp_path):
    """An index on which oven 1.1 fails. The failure is captured in bug.tgz."""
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


def test_a_republished_release_is_installed_again(box, oven_index):
    for verdict, code in [("reproduced", FAILS), ("passed", WORKS), ("reproduced", FAILS + "\n")]:
        republish(oven_index, "1.2.dev0", code)
        box.replay(verdict, "--with", "oven==1.2.dev0")


def test_the_reporters_release_is_installed_again_if_republished(box, oven_index):
    box.replay("reproduced")
    republish(oven_index, "1.1", WORKS)
    box.replay("passed", "--with", "oven==1.1")


def test_the_requirements_of_a_new_build_are_installed(box, oven_index):
    oven_index.add("oven", "1.2", FAILS)
    box.replay("reproduced", "--with", "oven==1.2")
    republish(oven_index, "1.2", WORKS, requires=["timer"])
    assert box.replay("passed", "--with", "oven==1.2")["packages"]["timer"] == "1.0"


@pytest.mark.parametrize("offline", ["no", "by variable", "by file"])
def test_a_rebuilt_wheel_in_a_find_links_folder_is_installed_again(box, oven_index, tmp_path, offline):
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


def test_a_bisection_sees_the_new_build(box, oven_index):
    oven_index.add("oven", "0.9", WORKS)
    for first_bad, code in [("1.1", WORKS), ("1.0", FAILS)]:
        republish(oven_index, "1.0", code)
        assert box.json("bisect", "bug.tgz", "--good", "0.9")["first_bad"] == first_bad


def test_an_unchanged_release_is_installed_once(box, oven_index):
    oven_index.add("oven", "1.2", WORKS)
    logs = [box.run("replay", "bug.tgz", "--with", "oven==1.2").stderr for _ in range(2)]
    assert ["installing" in each for each in logs] == [True, False]
