#!/bin/sh
# Runs `reprobox pin` to find both causes in examples/two-causes, installs the pins, and runs the notebook.
#
# usage: demo-pin.sh PYTHON
set -eu
folder=build/demo/two-causes
step() { printf '\n\033[1m$ %s\033[0m\n' "$*"; }

rm -rf "$folder"
mkdir -p build/demo
cp -R examples/two-causes "$folder"
cd "$folder"
uv venv --quiet --python "$1" .venv
uv pip install --quiet --compile-bytecode --python .venv networkx==3.1 scipy==1.15.3 numpy==2.2.6

step reprobox pin notebook.py --python .venv
reprobox pin notebook.py --python .venv | tee ../output.txt
for cause in "scipy 1.14.0" "networkx 3.0"; do
	grep -q "$cause breaks your code" ../output.txt || { echo "demo: expected $cause" >&2; exit 1; }
done

install=$(sed -n 's/^To get working again: //p' ../output.txt)
step "$install"
sh -c "$install"
step python notebook.py
.venv/bin/python notebook.py
