package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/landlock-lsm/go-landlock/landlock"
	syscalls "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const confineError = "reprobox: starting under Landlock: "

// confine restricts this process with Landlock and seccomp, and then execs the program.
func confine() {
	runtime.LockOSThread() // capabilities and the seccomp filter are per thread
	var t task
	err := json.Unmarshal([]byte(os.Getenv(taskVariable)), &t)
	if err == nil && t.Policy.ownsNetwork() {
		err = bringUpLoopback()
	}
	if err == nil && t.Policy.ownsNetwork() && t.Policy.Port != 0 {
		err = openPort(t.Policy.Port)
	}
	for _, step := range []func(Policy) error{restrictPaths, dropCapabilities, filterCalls} {
		if err == nil {
			err = step(t.Policy)
		}
	}
	if err == nil {
		err = unix.Exec(t.Command.Args[0], t.Command.Args, t.Command.Env)
	}
	fmt.Fprintln(os.Stderr, confineError+err.Error())
	os.Exit(126)
}

func restrictPaths(p Policy) error {
	versions := []landlock.Config{landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	config := versions[min(p.Mechanism.ABI-2, len(versions)-1)]
	config.HandledAccessNet = 0 // the seccomp filter blocks more of the network, on every Landlock version

	scratch := landlock.RWDirs(p.Writable).WithRefer()
	if p.Mechanism.ABI >= 9 {
		scratch = scratch.WithResolveUnix()
	}
	rules := []landlock.Rule{
		scratch, landlock.PathAccess(syscalls.AccessFSReadDir, "/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	}
	if !p.guardsProc() {
		rules = append(rules, landlock.RODirs("/proc"))
	}
	if !p.guardsSharedMemory() {
		rules = append(rules, landlock.RWDirs(sharedMemory).IgnoreIfMissing())
	}
	// The program is in a session of its own, so this is never the user's terminal.
	terminal := landlock.RWFiles("/dev/tty").IgnoreIfMissing()
	if p.Mechanism.ABI >= 5 {
		terminal = terminal.WithIoctlDev()
	}
	rules = append(rules, terminal)
	for _, path := range p.ReadOnly {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path))
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	// CUDA names its threads by writing to their files in /proc, and fails if it cannot. A rule for
	// /proc/self would cover only the first process.
	if p.Mechanism.OwnMounts {
		rules = append(rules, landlock.RWFiles("/proc"))
	}
	if p.GPUs {
		rules = append(rules, landlock.PathAccess(syscalls.AccessFSReadDir, "/dev")) // NCCL and libtpu look for their devices
		devices := landlock.RWFiles(append(existing(gpuFiles), "/proc/self/task")...)
		if p.Mechanism.ABI >= 5 {
			devices = devices.WithIoctlDev()
		}
		rules = append(rules, devices)
	}
	return config.Restrict(rules...)
}

// dropCapabilities keeps root from reading other processes' memory and environment. Landlock has
// set no_new_privs, so exec does not give them back.
func dropCapabilities(Policy) error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// filterCalls comes last, since from here on some calls wait for the supervisor.
func filterCalls(p Policy) error {
	debug.SetGCPercent(-1) // garbage collection signals other threads, which is one of those calls
	listener, err := rulesFor(p, os.Getppid()).load(p.Mechanism.Supervised)
	if err != nil || !p.Mechanism.Supervised {
		return err
	}
	return sendFile(callsThrough, listener)
}
