//go:build !linux

package sandbox

import (
	"context"
	"runtime"
)

func probe(string) Mechanism {
	return Mechanism{Name: None, Lacks: "reprobox can isolate code only on Linux, and this is " + runtime.GOOS}
}

// Run runs a command until it ends or the context does. Here there is nothing to isolate it with.
func Run(ctx context.Context, _ Policy, command Command) (Exit, error) {
	return RunBare(ctx, command, nil)
}
