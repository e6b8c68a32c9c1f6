package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	syscalls "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// confine locks this process in with Landlock and seccomp, then becomes the program.
func confine() {
	runtime.LockOSThread() // capabilities and the filter are a thread's
	var o order
	err := json.Unmarshal([]byte(os.Getenv(orderName)), &o)
	if err == nil && o.Policy.ownsNetwork() {
		err = raiseLoopback()
	}
	if err == nil && o.Policy.Port != 0 {
		err = openPort(o.Policy.Port, 3)
	}
	for _, step := range []func(Policy) error{restrictPaths, dropCapabilities, filterCalls} {
		if err == nil {
			err = step(o.Policy)
		}
	}
	if err == nil {
		err = unix.Exec(o.Command.Args[0], o.Command.Args, o.Command.Env)
	}
	fmt.Fprintln(os.Stderr, "reprobox: starting under Landlock:", err)
	os.Exit(126)
}

func restrictPaths(p Policy) error {
	versions := []landlock.Config{landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	config := versions[min(p.Mechanism.ABI-2, len(versions)-1)]
	config.HandledAccessNet = 0 // the seccomp filter closes more of the network, on every version

	scratch := landlock.RWDirs(p.Writable).WithRefer()
	if p.Mechanism.ABI >= 9 {
		scratch = scratch.WithResolveUnix()
	}
	rules := []landlock.Rule{
		scratch, landlock.RODirs("/proc"), landlock.RWDirs("/dev/shm").IgnoreIfMissing(),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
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
	// CUDA names its threads by writing to their files in /proc, and fails if it cannot. /proc/self is only the first process's.
	if p.Mechanism.OwnMounts || p.writesSharedProc() {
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

// Landlock does not cover a file's mode, owner, times and attributes. Ordinary code sets them on
// its own files, as shutil.copy does, so these calls succeed and do nothing, unless read-only mounts guard the rest.
var ignoredCalls = append([]uint32{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
}, map[string][]uint32{"amd64": {90, 92, 94, 132, 235, 261}}[runtime.GOARCH]...) // chmod, chown, lchown, utime, utimes, futimesat

// io_uring would open sockets without the call that the filter sees.
var refusedCalls = []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}

func filterCalls(p Policy) error {
	const number, architecture, firstArgument, x32 = 0, 4, 16, 0x40000000
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architecture, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: native, SkipTrue: 1}, fail(unix.ENOSYS),
		bpf.LoadAbsolute{Off: number, Size: 4}, bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32, SkipTrue: 1}, fail(unix.ENOSYS),
	}
	answers := map[unix.Errno][]uint32{0: ignoredCalls, unix.ENOSYS: refusedCalls}
	if p.Mechanism.OwnMounts {
		delete(answers, 0)
	}
	for errno, calls := range answers {
		for _, call := range calls {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, fail(errno))
		}
	}
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	if !p.Network {
		families := []uint32{unix.AF_UNIX} // data loaders need local sockets
		if p.ownsNetwork() {
			families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
		}
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKET, SkipTrue: 1}, allow, bpf.LoadAbsolute{Off: firstArgument, Size: 4})
		for _, family := range families {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: family, SkipFalse: 1}, allow)
		}
		program = append(program, fail(unix.ENETUNREACH))
	}
	raw, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, each := range raw {
		filter[i] = unix.SockFilter{Code: each.Op, Jt: each.Jt, Jf: each.Jf, K: each.K}
	}
	loaded := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&loaded))); errno != 0 {
		return fmt.Errorf("loading the seccomp filter: %w", errno)
	}
	return nil
}
