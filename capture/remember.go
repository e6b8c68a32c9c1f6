package capture

import (
	"context"
	"os"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/lastgood"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
)

// Remember notes the environment in which a journal's cells ran, for the day when one of them fails.
func Remember(ctx context.Context, dir string) error {
	home, err := dirs.Home()
	if err != nil {
		return err
	}
	session, err := journal.Read(dir)
	if err != nil {
		return err
	}
	machine, cell := host.Hardware(ctx), len(session.Cells)
	host.AddProcess(ctx, &machine, session, cell, site.Read(session.Process(cell).Path), launch.Place{Python: session.Executable, Env: os.Environ()})
	return lastgood.Remember(home, session, machine)
}
