package local

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file detects problems with this machine that would otherwise be blamed on the code.

// With less disk space than this, files are silently truncated: Python does not check its writes of bytecode.
const minFreeBytes = 2 << 20

func checkDiskSpace() error {
	cache, err := dirs.Cache()
	if err != nil {
		return err
	}
	for _, place := range [][2]string{{cache, "REPROBOX_CACHE"}, {os.TempDir(), "TMPDIR"}} {
		folder, variable := place[0], place[1]
		if usage, err := disk.Usage(folder); err == nil && usage.Total > 0 && usage.Free < minFreeBytes {
			return hint.Add(fmt.Errorf("the disk that holds %s is full, with %s free", folder, humanize.IBytes(usage.Free)),
				"free some disk space, or set %s to a folder on another disk", variable)
		}
	}
	return nil
}

// checkInstallation returns an error if the cache was damaged before a run, or during it.
func (e executor) checkInstallation(in *builder.Installation, seen *trial.Observation) error {
	if in.Cached == nil {
		return nil
	}
	output := seen.Output
	for _, process := range seen.Processes {
		if process.Exception != nil {
			output += process.Exception.Message
		}
	}
	if launch.TruncatedBytecode.MatchString(output) && !launch.TruncatedBytecode.MatchString(e.code.Failure.Message) {
		return in.Cached.DiscardBytecode()
	}
	return in.Cached.Intact()
}
