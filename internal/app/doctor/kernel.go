package doctor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/schemas"
)

const kernelCheck = "GPU kernel"

// kernel runs one as a replay would, and after a failure also with no isolation, to tell which is at fault.
// It returns nothing for a machine with no accelerator that is isolated.
func kernel(ctx context.Context, manager *pyenv.Manager, machine schemas.Fingerprint) []schemas.Finding {
	at := slices.IndexFunc(machine.Devices, func(device schemas.Device) bool { return device.Vendor != "apple" })
	mechanism, mechanismErr := sandbox.Best()
	python, pythonErr := manager.FindPython(ctx, "")
	if at < 0 || mechanismErr != nil || pythonErr != nil || machine.OS.Family != "linux" { // the other checks say so
		return nil
	}
	vendor := machine.Devices[at].Vendor
	worked, err := runKernel(ctx, python, mechanism, vendor)
	if err == nil {
		return []schemas.Finding{ok(kernelCheck, worked+" in a process and its child; isolation: "+mechanism.Name)}
	}
	if _, bareErr := runKernel(ctx, python, sandbox.Mechanism{Name: sandbox.None}, vendor); bareErr != nil {
		return []schemas.Finding{failed(kernelCheck, errors.New("it fails with no isolation too: "+bareErr.Error()), fixForMachine(bareErr))}
	}
	return []schemas.Finding{failed(kernelCheck, errors.New(mechanism.Name+" blocks it: "+err.Error()), fixForIsolation(mechanism, err))}
}

func runKernel(ctx context.Context, python *pyenv.Interpreter, mechanism sandbox.Mechanism, vendor string) (worked string, err error) {
	scratch, err := os.MkdirTemp("", "reprobox-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	policy := sandbox.Policy{Mechanism: mechanism, Writable: scratch, GPUs: true}
	folders, variables := local.Surroundings(policy)
	policy.ReadOnly = append(python.Folders(), folders...)
	place := launch.Place{Python: python.Executable, Env: append(variables, "HOME="+scratch), Sandbox: &policy, Timeout: time.Minute}
	err = launch.Tool(ctx, place, "run_kernel", vendor, &worked)
	return worked, err
}

func fixForMachine(err error) string {
	switch said := err.Error(); {
	case strings.Contains(said, "libcuda.so"):
		return "Install the driver's libraries, or name their folder in LD_LIBRARY_PATH."
	case strings.Contains(said, "Permission denied"):
		return "Join the group that owns that file, which is mostly render or video."
	case strings.HasSuffix(said, "error 100"):
		return "The driver sees no card. Check CUDA_VISIBLE_DEVICES."
	}
	return "Repair the driver, or reboot if it was just upgraded."
}

func fixForIsolation(mechanism sandbox.Mechanism, err error) string {
	const otherwise = " Until then, a bundle that you trust runs with --no-sandbox."
	_, lacksDevice := os.Stat("/dev/nvidia-uvm")
	switch said := err.Error(); {
	case strings.Contains(said, "libcuda.so"):
		return "Name the folder of the driver's libraries in LD_LIBRARY_PATH, which opens it to a run."
	case mechanism.Name == sandbox.Landlock && strings.HasSuffix(said, "error 304"):
		return "CUDA must write in /proc, which Landlock cannot safely allow here." + otherwise + "\n" + mechanism.Fix()
	case strings.HasPrefix(said, "cuInit") && lacksDevice != nil:
		return "Install nvidia-modprobe, or have /dev/nvidia-uvm made at boot." + otherwise
	}
	return "Try the other mechanism, with REPROBOX_SANDBOX=bubblewrap or landlock." + otherwise
}
