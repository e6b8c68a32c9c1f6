package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The machine's /proc has the command lines of other processes, which may contain secrets. Landlock rules cannot distinguish those
// processes from the program's future children. So a program without its own /proc may only list it, and the guard opens the files in it.

func (p Policy) guardsProc() bool { return p.Mechanism.Supervised && !p.Mechanism.OwnMounts }

// openProc opens a path below /proc. The guard's thread has no capability, so it can read no more than the program could.
func (c *call) openProc(name string, flags int) (descriptor int, err error) {
	if strings.Contains(name, "..") {
		return 0, errProceed
	}
	first, rest, _ := strings.Cut(path.Clean("/" + name)[1:], "/")
	switch pid, notNumber := strconv.Atoi(first); {
	case first == "self":
		first = strconv.Itoa(c.process())
	case first == "thread-self":
		first = fmt.Sprint(c.process(), "/task/", c.thread)
	case first == "mounts" || first == "net": // links into self
		first = fmt.Sprint(c.process(), "/", first)
	case notNumber != nil:
	case !errors.Is(mayReachProcess(pid), errProceed):
		return openForeignProcess(pid, rest, flags)
	}
	switch {
	case flags&unix.O_ACCMODE == unix.O_RDONLY:
	case path.Base(rest) == "comm": // CUDA fails unless it can name its threads
		return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	default:
		return 0, errProceed
	}
	how := &unix.OpenHow{Flags: uint64(unix.O_CLOEXEC | flags&unix.O_NONBLOCK), Resolve: unix.RESOLVE_NO_SYMLINKS}
	descriptor, err = unix.Openat2(unix.AT_FDCWD, path.Join("/proc", first, rest), how)
	if errors.Is(err, unix.ELOOP) { // a symlink such as fd/3 points to a file that Landlock must check
		return 0, errProceed
	}
	return descriptor, err
}

// openForeignProcess reveals nothing about a process outside the run. Libraries such as psutil read every
// listed process, so it returns a dummy stat and cmdline.
func openForeignProcess(pid int, file string, flags int) (int, error) {
	content, hasDummy := map[string]string{"stat": fmt.Sprintf("%d (hidden) S%s\n", pid, strings.Repeat(" 0", 49)), "cmdline": ""}[file]
	if _, exists := readProcess(pid); !exists {
		return 0, unix.ENOENT
	} else if !hasDummy || flags&unix.O_ACCMODE != unix.O_RDONLY {
		return 0, unix.EACCES
	}
	descriptor, err := unix.MemfdCreate(file, unix.MFD_CLOEXEC)
	if err == nil {
		_, _ = unix.Pwrite(descriptor, []byte(content), 0) // it is in memory
	}
	return descriptor, err
}

// process returns the id of the calling thread's process, or zero if that has ended.
func (c *call) process() (pid int) {
	status, _ := os.ReadFile(c.proc("status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}
