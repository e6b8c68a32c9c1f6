#!/bin/sh
# Fails if the exported Go API has changed in a way that breaks a program written against a commit.
#
# Usage: apidiff.sh COMMIT
set -eu
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

GOBIN=$work go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
git archive --prefix=released/ --output "$work/released.tar" "$1"
tar -xf "$work/released.tar" -C "$work"
(cd "$work/released" && "$work/apidiff" -m -w "$work/released.api" "$module")
"$work/apidiff" -m -incompatible "$work/released.api" "$module" >"$work/breaks" 2>"$work/log" || {
	cat "$work/log" >&2
	exit 2
}
# apidiff exits with 0 whatever it finds. These names were never documented, so they may be removed.
if grep -v -F -e '(*Session).Prepare: removed' -e '(*Session).RunVariant: removed' \
	-e 'Display.After: removed' -e 'Display.Confirm: removed' "$work/breaks"; then
	exit 1
fi
echo "The exported Go API is compatible with $1."
