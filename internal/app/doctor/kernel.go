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

// kernel runs a GPU kernel in the sandbox, as a replay would. If that fails, it runs the kernel again without the sandbox, to
// find out whether the sandbox or the machine is at fault. It returns nothing unless this is a Linux machine with an accelerator.
func kernel(ctx context.Context, manager *pyenv.Manager, machine schemas.Fingerprint) []schemas.Finding {
	at := slices.IndexFunc(machine.Devices, func(device schemas.Device) bool { return device.Vendor != "apple" })
	mechanism, mechanismErr := sandbox.Best()
	python, pythonErr := manager.FindPython(ctx, "")
	if at < 0 || mechanismErr != nil || pythonErr != nil || machine.OS.Family != "linux" { // the other checks report these
		return nil
	}
	vendor := machine.Devices[at].Vendor
	worked, err := runKernel(ctx, python, mechanism, vendor)
	if err == nil {
		return []schemas.Finding{ok(kernelCheck, worked+" in a process and its child; sandbox: "+mechanism.Name)}
	}
	if _, unsandboxedErr := runKernel(ctx, python, sandbox.Mechanism{Name: sandbox.None}, vendor); unsandboxedErr != nil {
		return []schemas.Finding{failed(kernelCheck, errors.New("it also fails without the sandbox: "+unsandboxedErr.Error()), fixForMachine(unsandboxedErr))}
	}
	return []schemas.Finding{failed(kernelCheck, errors.New(mechanism.Name+" blocks it: "+err.Error()), fixForSandbox(mechanism, err))}
}

func runKernel(ctx context.Context, python *pyenv.Interpreter, mechanism sandbox.Mechanism, vendor string) (worked string, err error) {
	scratch, err := os.MkdirTemp("", "reprobox-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	policy := sandbox.Policy{Mechanism: mechanism, Writable: scratch, GPUs: true}
	folders, variables := local.HostAccess(policy)
	policy.ReadOnly = append(python.Folders(), folders...)
	place := launch.Place{Python: python.Executable, Env: append(variables, "HOME="+scratch), Sandbox: &policy, Timeout: time.Minute}
	err = launch.Tool(ctx, place, "run_kernel", vendor, &worked)
	return worked, err
}

func fixForMachine(err error) string {
	switch message := err.Error(); {
	case strings.Contains(message, "libcuda.so"):
		return "Install the driver's libraries, or add their folder to LD_LIBRARY_PATH."
	case strings.Contains(message, "Permission denied"):
		return "Join the group that owns the device file, which is usually render or video."
	case strings.HasSuffix(message, "error 100"):
		return "The driver sees no GPU. Check CUDA_VISIBLE_DEVICES."
	}
	return "Repair the driver, or reboot if it was just upgraded."
}

func fixForSandbox(mechanism sandbox.Mechanism, err error) string {
	const otherwise = " Until then, you can run a bundle that you trust with --no-sandbox."
	_, deviceErr := os.Stat("/dev/nvidia-uvm")
	switch message := err.Error(); {
	case strings.Contains(message, "libcuda.so"):
		return "Add the folder of the driver's libraries to LD_LIBRARY_PATH, so that the sandbox can read it."
	case mechanism.Name == sandbox.Landlock && strings.HasSuffix(message, "error 304"):
		return "CUDA must write in /proc, which Landlock cannot safely allow here." + otherwise + "\n" + mechanism.Fix()
	case strings.HasPrefix(message, "cuInit") && deviceErr != nil:
		return "Install nvidia-modprobe, or create /dev/nvidia-uvm at boot." + otherwise
	}
	return "Try the other sandbox, with REPROBOX_SANDBOX=bubblewrap or landlock." + otherwise
}
