package sandbox

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// This file has the rules for opening files. The guard opens files in /dev/shm and /proc, and Landlock checks all others.

func (r rules) addOpening(p Policy) {
	test := func(flags uint32) []bpf.Instruction {
		plainReading, others := allow, allow
		if p.guardsProc() {
			plainReading = notify
		}
		if p.guardsSharedMemory() {
			others = notify
		}
		return slices.Concat(
			// Landlock does not check a descriptor that is for neither reading nor writing, and early versions let
			// it truncate files and control devices.
			ifBits(flags, unix.O_ACCMODE, unix.O_ACCMODE, refuse(unix.EACCES)),
			// Landlock 2 does not check truncation.
			ifBits(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC, refuse(unix.EACCES)),
			ifBits(flags, unix.O_DIRECTORY, unix.O_DIRECTORY, allow),
			ifBits(flags, unix.O_PATH, unix.O_PATH, allow),
			ifBits(flags, unix.O_ACCMODE|unix.O_NOFOLLOW, unix.O_RDONLY, plainReading), // shm_open has O_NOFOLLOW
			others,
		)
	}
	r[unix.SYS_OPENAT] = rule{test(2), func(g *guard, c *call) error { return g.open(c, c.int(0), c.path(1), c.int(2), c.int(3)) }}
	if hasOlderCalls {
		r[sysOpen] = rule{test(1), func(g *guard, c *call) error { return g.open(c, unix.AT_FDCWD, c.path(0), c.int(1), c.int(2)) }}
	}
	r.set(refuse(unix.ENOSYS), unix.SYS_OPENAT2) // the filter cannot see its flags
}

func (g *guard) open(c *call, folder int, file string, flags, mode int) error {
	if folder != unix.AT_FDCWD && !strings.HasPrefix(file, "/") {
		start, _ := os.Readlink(c.proc("fd/" + strconv.Itoa(folder)))
		file = start + "/" + file
	}
	descriptor, err := 0, errProceed
	if name := sharedName(file); name != "" {
		descriptor, err = g.openShared(name, flags, mode)
	} else if name, inProc := strings.CutPrefix(file, "/proc/"); inProc && g.policy.guardsProc() {
		descriptor, err = c.openProc(name, flags)
	}
	if err != nil {
		return err
	}
	return c.returnDescriptor(descriptor, flags)
}
