package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxProcesses = 2000
	minFreeDisk  = 256 << 20
	taskVariable = "REPROBOX_SANDBOX_ORDER"
)

// supervise runs as the program's parent, since from outside bubblewrap a segfault looks like `exit 139`. It
// reads its task from stdin, reports on descriptor 3, sends any listener through descriptor 4, and never returns.
func supervise() {
	syscall.CloseOnExec(3)
	exit, err := superviseTask()
	if err != nil {
		exit.Error = err.Error()
	}
	_ = json.NewEncoder(os.NewFile(3, "report")).Encode(exit)
	os.Exit(0)
}

func superviseTask() (Exit, error) {
	var t task
	if err := json.NewDecoder(os.Stdin).Decode(&t); err != nil {
		return Exit{}, err
	}
	if t.Policy.Mechanism.OwnMounts {
		if err := arrangeMounts(t.Policy); err != nil {
			return Exit{}, fmt.Errorf("setting up the run's mounts: %w", err)
		}
	}
	// Adopt orphaned processes, even those in other sessions. PID 1 of a namespace adopts them anyway.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && os.Getpid() != 1 {
		return Exit{}, fmt.Errorf("adopting the run's processes: %w", err)
	}
	reserveThreads()
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	pid, err := start(t)
	if err != nil {
		return Exit{}, err
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // keeps the program out of our memory and descriptors

	exited, allExited, cancelled := make(chan Exit, 1), make(chan struct{}), make(chan struct{})
	go reap(pid, exited, allExited)
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); close(cancelled) }()
	exit := watch(t.Policy, exited, cancelled)
	for {
		select {
		case <-allExited:
			return exit, nil
		case <-time.After(2 * time.Millisecond):
			for _, p := range descendants() {
				_ = unix.Kill(p.pid, unix.SIGKILL)
			}
		}
	}
}

// reserveThreads creates more idle threads than the Go runtime can use. The runtime would crash if it
// needed a new thread after the program had reached the user's process limit.
func reserveThreads() {
	const count = 10
	runtime.GOMAXPROCS(1)
	var holding sync.WaitGroup
	holding.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			holding.Done()
			holding.Wait()
		}()
	}
	holding.Wait()
}

func start(t task) (int, error) {
	args, env, attributes := t.Command.Args, t.Command.Env, &syscall.SysProcAttr{Setpgid: true}
	if t.Policy.ownsNetwork() {
		attributes = inOwnNetwork(attributes)
	}
	if t.Policy.Mechanism.Name != None {
		// Leave the user's session keyring, which holds secrets such as Kerberos tickets. The kernel may not support keyrings.
		_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	}
	if t.Policy.Mechanism.Name == Landlock {
		encoded, err := json.Marshal(t)
		if err != nil {
			return 0, err
		}
		args, env = []string{"/proc/self/exe", confineStage}, []string{taskVariable + "=" + string(encoded)}
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	files := []*os.File{null, os.Stdout, os.Stderr}
	if t.Command.Terminal {
		files[0], attributes.Setpgid, attributes.Setsid, attributes.Setctty = os.Stdout, false, true, true
	}
	var g *guard
	var calls *os.File
	if t.Policy.Mechanism.Supervised {
		if g, err = newGuard(t.Policy); err != nil {
			return 0, err
		}
		if calls, err = awaitFile(g.serve); err != nil {
			return 0, err
		}
		defer calls.Close()
	}
	var port *os.File
	switch {
	case t.Policy.Port == 0:
	case t.Policy.ownsNetwork(): // the program has its own network namespace, so the next stage opens the port
		syscall.CloseOnExec(portThrough)
		port = os.NewFile(portThrough, "port")
	case t.Policy.guardsPort():
		err = g.openPort()
	default:
		err = openPort(t.Policy.Port)
	}
	if err != nil {
		return 0, err
	}
	files = append(files, calls, port) // callsThrough and portThrough
	process, err := os.StartProcess(args[0], args, &os.ProcAttr{Dir: t.Command.Dir, Env: env, Files: files, Sys: attributes})
	if err != nil {
		return 0, err
	}
	return process.Pid, nil
}

// reap waits for every child, reports the exit of the first, and closes allExited when none is left.
func reap(first int, exited chan<- Exit, allExited chan<- struct{}) {
	defer close(allExited)
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case err == unix.EINTR: //nolint:errorlint // a bare errno
		case err != nil:
			return
		case pid == first && status.Signaled():
			exited <- Exit{Code: -1, Signal: unix.SignalName(status.Signal())}
		case pid == first:
			exited <- Exit{Code: status.ExitStatus()}
		}
	}
}

func watch(policy Policy, exited <-chan Exit, cancelled <-chan struct{}) Exit {
	killed := Exit{Code: -1, Signal: "SIGKILL"}
	freeAtStart, _ := diskSpace(policy.Writable)
	for tick := time.Tick(50 * time.Millisecond); killed.Limit == ""; {
		select {
		case exit := <-exited:
			return exit
		case <-cancelled:
			return killed
		case <-tick:
		}
		processes := descendants()
		switch free, _ := diskSpace(policy.Writable); {
		case len(processes) > maxProcesses:
			killed.Limit = "processes"
		case free < min(minFreeDisk, freeAtStart/2):
			killed.Limit = "disk"
		case policy.MaxMemory > 0 && overMemory(policy, processes):
			killed.Limit = "memory"
		}
	}
	return killed
}

func diskSpace(path string) (free, used uint64) {
	var fs unix.Statfs_t
	_ = unix.Statfs(path, &fs)
	return fs.Bavail * uint64(fs.Bsize), (fs.Blocks - fs.Bfree) * uint64(fs.Bsize)
}

// overMemory checks the resident memory. A limit on address space would stop CUDA from starting.
func overMemory(policy Policy, processes []process) bool {
	var files, resident uint64
	if policy.Mechanism.Name == Bubblewrap {
		_, files = diskSpace("/dev/shm")
	}
	for _, p := range processes {
		resident += p.resident
	}
	if files+resident <= policy.MaxMemory {
		return false
	}
	// Forked workers share most of their pages. Counting shared pages only once is slow, so it is done
	// only when the simple sum is over the limit.
	for _, p := range processes {
		rollup, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/smaps_rollup")
		_, proportional, _ := strings.Cut(string(rollup), "\nPss:")
		var kibibytes uint64
		if _, err := fmt.Sscan(proportional, &kibibytes); err == nil {
			p.resident = kibibytes << 10
		}
		files += p.resident
	}
	return files > policy.MaxMemory
}
