package sandbox

import (
	"bytes"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Landlock does not protect a file's mode, times, owner and extended attributes. If a run has its own mount namespace,
// read-only mounts protect them. Otherwise the guard changes the mode and times on the program's behalf, for its own files
// only. Changing the owner then succeeds and does nothing, and extended attributes are unsupported, as on many file systems.

func (r rules) addAttributes(p Policy) {
	if p.Mechanism.OwnMounts {
		return
	}
	r.set(skip, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_FILE_SETATTR)
	r.set(refuse(unix.ENOTSUP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT)
	if hasOlderCalls {
		r.set(skip, sysChmod, sysChown, sysLchown, sysUtime, sysUtimes, sysFutimes)
	}
	if !p.Mechanism.Supervised {
		return
	}
	r[unix.SYS_FCHMOD] = rule{notify, func(g *guard, c *call) error { return g.change(c, c.int(0), "", 0, chmod(c.int(1))) }}
	r[unix.SYS_FCHMODAT] = rule{notify, func(g *guard, c *call) error { return g.changeAt(c, 0, chmod(c.int(2))) }}
	r[unix.SYS_FCHMODAT2] = rule{notify, func(g *guard, c *call) error { return g.changeAt(c, c.int(3), chmod(c.int(2))) }}
	r[unix.SYS_UTIMENSAT] = rule{notify, (*guard).setTimes}
	if hasOlderCalls {
		r[sysChmod] = rule{notify, func(g *guard, c *call) error { return g.changePath(c, chmod(c.int(1))) }}
	}
	if p.Mechanism.ABI < 3 {
		r[unix.SYS_TRUNCATE] = rule{notify, func(g *guard, c *call) error {
			return g.changePath(c, func(path string) error { return unix.Truncate(path, int64(c.args[1])) })
		}}
	}
}

// chmod drops the setuid and setgid bits, which would let a program run with the user's privileges.
func chmod(mode int) func(path string) error {
	return func(path string) error { return os.Chmod(path, os.FileMode(mode)&os.ModePerm) }
}

func (g *guard) setTimes(c *call) error {
	var times []unix.Timespec // nil means the current time
	if c.args[2] != 0 {
		times = make([]unix.Timespec, 2)
		if binary.Read(bytes.NewReader(c.read(2, binary.Size(times))), binary.NativeEndian, times) != nil {
			return unix.EFAULT
		}
	}
	apply := func(path string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, 0) }
	if c.args[1] == 0 {
		return g.change(c, c.int(0), "", 0, apply)
	}
	return g.changeAt(c, c.int(3), apply)
}

// changePath is for a call that starts with a path.
func (g *guard) changePath(c *call, apply func(path string) error) error {
	path := c.path(0)
	if path == "" {
		return unix.ENOENT
	}
	return g.change(c, unix.AT_FDCWD, path, 0, apply)
}

// changeAt is for a call that starts with a folder's descriptor and a path.
func (g *guard) changeAt(c *call, flags int, apply func(path string) error) error {
	path, openFlags := c.path(1), 0
	if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
		return unix.ENOENT
	}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		openFlags = unix.O_NOFOLLOW
	}
	return g.change(c, c.int(0), path, openFlags, apply)
}

func (g *guard) change(c *call, folder int, path string, flags int, apply func(path string) error) error {
	file, err := g.openOwn(c, folder, path, flags)
	if err != nil {
		return err
	}
	defer file.Close()
	return apply(pathOf(file)) // for a symlink, this path refers to the link itself, not to its target
}
