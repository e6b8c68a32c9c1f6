package capture

import (
	"context"
	"os"
	"slices"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/lastgood"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// Remember records the environments in which a journal's cells ran, so that a later failure can be compared with them.
func Remember(ctx context.Context, dir string) error {
	home, err := dirs.Home()
	if err != nil {
		return err
	}
	session, err := journal.Read(dir)
	if err != nil {
		return err
	}
	environments := session.InOtherEnvironments()
	// The Python that only started a wrapper, such as `uv run`, ran none of the user's code.
	isOwn := func(child *journal.Child) bool { return !child.Forked() && child.Prefix == session.Prefix }
	if len(environments) == 0 || !isShellCommand(session) || slices.ContainsFunc(session.Children, isOwn) {
		environments = append(environments, session)
	}
	hardware, cell := host.Hardware(ctx), len(session.Cells)
	return lastgood.Remember(home, environments, func(in *journal.Session) schemas.Fingerprint {
		machine := hardware
		host.AddProcess(ctx, &machine, in, cell, site.Read(in.Process(cell).Path), launch.Place{Python: in.Executable, Env: os.Environ()})
		return machine
	})
}
