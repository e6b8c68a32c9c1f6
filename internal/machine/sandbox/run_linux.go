package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// With one of these as its argument, any binary that imports this package runs as that sandbox stage.
const (
	superviseStage = "reprobox-sandbox-supervise"
	confineStage   = "reprobox-sandbox-confine"
	loopbackStage  = "reprobox-sandbox-loopback"
	mountsStage    = "reprobox-sandbox-mounts"
	guardedStage   = "reprobox-sandbox-guarded"
)

// A package is initialised as soon as its imports are. This one avoids importing regexp, so that a
// stage starts before the rest of the binary has compiled its patterns.
func init() {
	switch {
	case len(os.Args) == 2 && os.Args[1] == superviseStage:
		supervise()
	case len(os.Args) == 2 && os.Args[1] == confineStage:
		confine()
	case len(os.Args) == 2 && os.Args[1] == loopbackStage:
		if bringUpLoopback() != nil {
			os.Exit(1)
		}
		os.Exit(0)
	case len(os.Args) == 2 && os.Args[1] == mountsStage:
		if arrangeMounts(Policy{Writable: os.TempDir()}) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	case len(os.Args) == 2 && os.Args[1] == guardedStage:
		if err := useGuard(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// task is the input of a stage.
type task struct {
	Policy  Policy  `json:"policy"`
	Command Command `json:"command"`
}

// bubblewrapArguments returns the namespace and privilege options that every bubblewrap sandbox uses.
func (m Mechanism) bubblewrapArguments() []string {
	args := []string{
		"--unshare-ipc", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try",
		"--die-with-parent", "--new-session", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev",
	}
	if m.NoUserNamespace {
		return args
	}
	return append(args, "--unshare-user-try")
}

// bubblewrap returns the command that starts the supervisor in bubblewrap. self is the path of this binary.
func (p Policy) bubblewrap(self string) []string {
	args := append([]string{"bwrap", "--as-pid-1", "--hostname", "localhost"}, p.Mechanism.bubblewrapArguments()...)
	// Root needs no capability to change kernel settings, and bubblewrap does not always make them read-only.
	args = append(args, "--ro-bind-try", "/proc/sys", "/proc/sys")
	if !p.Network {
		args = append(args, "--unshare-net")
	}
	if p.Temp != "" {
		args = append(args, "--bind", p.Temp, "/tmp")
	}
	if p.Image != nil {
		args, self = append(args, p.imageArguments(self)...), supervisorInImage
	} else {
		p.ReadOnly = append([]string{self}, p.ReadOnly...)
		for _, path := range p.readable() {
			args = append(args, "--ro-bind", path, path)
		}
	}
	for _, overlay := range p.Overlays {
		args = append(args, overlay.arguments()...)
	}
	for folder, other := range p.Replaced {
		args = append(args, "--ro-bind", other, folder)
	}
	if p.GPUs {
		for _, path := range existing(gpuFiles) {
			args = append(args, "--dev-bind", path, path)
		}
	}
	return append(args, "--bind", p.Writable, p.Writable, "--remount-ro", "/", "--chdir", "/", self, superviseStage)
}

// Run runs a command under a policy until it exits or the context ends. When Run returns, all of the command's processes have exited.
func Run(ctx context.Context, policy Policy, command Command) (Exit, error) {
	if policy.Image != nil && policy.Mechanism.Name != Bubblewrap {
		return Exit{}, errors.New("running an image needs bubblewrap")
	}
	if policy.GPUs && policy.Mechanism.Name != None {
		makeDeviceFiles()
	}
	args := []string{"/proc/self/exe", superviseStage}
	switch policy.Mechanism.Name {
	case Bubblewrap:
		self, err := os.Executable()
		if err != nil {
			return Exit{}, err
		}
		args = policy.bubblewrap(self)
	case Landlock:
		policy.ReadOnly = policy.readable()
		// An earlier program may have put a link in the folder's place.
		if target, _ := filepath.EvalSymlinks(policy.SharedMemory); target != policy.SharedMemory || !isFolder(target) {
			var err error
			if policy.SharedMemory, err = os.MkdirTemp(policy.Writable, ".shm-"); err != nil {
				return Exit{}, err
			}
			defer os.RemoveAll(policy.SharedMemory)
		}
	}
	report, reporter, err := os.Pipe()
	if err != nil {
		return Exit{}, err
	}
	defer report.Close()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.ExtraFiles, cmd.Stdout, cmd.Stderr = []string{}, []*os.File{reporter}, command.Stdout, command.Stderr
	if policy.Port != 0 {
		through, err := awaitFile(command.Serve)
		if err != nil {
			return Exit{}, errors.Join(err, reporter.Close())
		}
		defer through.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, through)
	}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 30*time.Second
	if policy.Mechanism.OwnMounts {
		inOwnMounts(cmd.SysProcAttr)
	}
	// The supervisor kills all processes when this pipe closes, which also happens if reprobox is killed.
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		cmd.Cancel = lifeline.Close
		err = cmd.Start()
	}
	_ = reporter.Close()
	if err != nil {
		return Exit{}, fmt.Errorf("starting the sandbox: %w", err)
	}
	_ = json.NewEncoder(lifeline).Encode(task{policy, command}) // if the supervisor has died, reading its report fails below
	var exit Exit
	reportErr := json.NewDecoder(report).Decode(&exit)
	waitErr := cmd.Wait()
	switch {
	case reportErr != nil && ctx.Err() != nil:
		return Exit{Code: -1, Signal: "SIGKILL"}, nil
	case reportErr != nil:
		return Exit{}, fmt.Errorf("the sandbox ended without a report: %w", cmp.Or(waitErr, reportErr))
	case exit.Error != "":
		return Exit{}, errors.New(exit.Error)
	}
	return exit, nil
}
