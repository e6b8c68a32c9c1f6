#!/bin/sh
# Builds reprobox into a folder on a CI runner, and installs what its isolation and its builds need. It needs Go and apt.
set -eu
folder=$1

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

for program in bwrap ccache git python3; do
	if ! command -v "$program" >/dev/null; then
		as_root apt-get update -qq
		as_root apt-get install -qq --no-install-recommends bubblewrap ccache git python3 python3-pip >/dev/null
		break
	fi
done
# Ubuntu keeps user namespaces from plain users. Only a runner that is thrown away after the job is changed.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
	as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
fi
CGO_ENABLED=0 go build -C "$(dirname "$0")/.." -trimpath -buildvcs=false -o "$folder/reprobox" ./cmd/reprobox
