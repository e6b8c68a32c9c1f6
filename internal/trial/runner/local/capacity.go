package local

import (
	"runtime"

	"github.com/reprobox/reprobox/internal/machine/host"
)

// parallelTrials returns how many small trials this machine can run at once.
func parallelTrials() int {
	const most, bytesEach = 4, 3 << 30
	return max(1, min(most, runtime.GOMAXPROCS(0), int(host.FreeMemory()/bytesEach)))
}
