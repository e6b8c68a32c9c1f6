//go:build !linux

package sandbox

import (
	"context"
	"os"
	"runtime"
)

func probe(string) Mechanism {
	return Mechanism{Name: None, FallbackReason: "reprobox has a sandbox only on Linux, and this is " + runtime.GOOS}
}

// Fix returns instructions for getting a complete sandbox.
func (Mechanism) Fix() string {
	return "Run it in a Linux container, with --on docker://python:3.12 or --on podman://docker.io/python:3.12, or on a Linux machine, with --on ssh://HOST."
}

// CanRead reports whether a program can read a path.
func (Policy) CanRead(string) bool { return true }

// CanMount is false, since only bubblewrap mounts overlays.
func (Mechanism) CanMount(Overlay) bool { return false }

// DriverLibrary returns "", since the driver library is found only on Linux.
func DriverLibrary(bool) string { return "" }

// Run runs a command until it exits or the context ends. This platform has no sandbox.
func Run(ctx context.Context, _ Policy, command Command) (Exit, error) {
	if terminal, isFile := command.Stdout.(*os.File); isFile && command.Terminal {
		return RunUnsandboxed(ctx, command, terminal)
	}
	return RunUnsandboxed(ctx, command, nil)
}
