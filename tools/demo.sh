#!/bin/sh
# Runs one example from start to end, first as its reporter and then as a maintainer.
#
# usage: demo.sh EXAMPLE PYTHON PACKAGE CAPTURED GOOD BAD [REQUIREMENT...]
#
# INCLUDE names a file for the bundle. PASSES is a release on which replay must pass, and
# FIRST_BAD is the release that bisect must find.
set -eu
example=$1 python=$2 package=$3 captured=$4 good=$5 bad=$6
shift 6

folder=$PWD/build/demo/$example
env=$PWD/build/demo/env-$package-$captured
bundle=$folder/$example.reprobox.tar.gz

step() { printf '\n\033[1m$ %s\033[0m\n' "$*"; }
# Runs reprobox, and stops the demo unless it exits with the given code.
expect() {
	want=$1
	shift
	step reprobox "$@"
	got=0
	(cd "$folder" && reprobox "$@") >"$folder/output.txt" || got=$?
	cat "$folder/output.txt"
	[ "$got" = "$want" ] || { echo "demo: reprobox exited with $got, not $want" >&2; exit 1; }
}

rm -rf "$folder"
mkdir -p build/demo
cp -R "examples/$example" "$folder"
uv venv --quiet --allow-existing --python "$python" "$env"
uv pip install --quiet --python "$env" ipykernel "$package==$captured" "$@"
reprobox install-extension --python "$env" >/dev/null

step "in a Jupyter kernel: %load_ext reprobox, the cells of examples/$example, %reprobox"
python tools/run_notebook.py "$env/bin/python" "$folder/notebook.py" -o "$bundle" ${INCLUDE:+--include "$INCLUDE"}
bundle=$(basename "$bundle")
expect 0 verify "$bundle"
expect 1 replay "$bundle"
expect 0 replay "$bundle" --with "$package==$PASSES"
expect 0 bisect "$bundle" --package "$package" --good "$good" --bad "$bad"
grep -q "^found: $package $FIRST_BAD[ ,]" "$folder/output.txt" || { echo "demo: expected $FIRST_BAD" >&2; exit 1; }
