package sandbox

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Landlock can allow /dev/shm only as a whole, including the data of the user's other programs. So the policy's
// SharedMemory folder replaces it. That is a mount if the run has its own mount namespace. Otherwise the guard redirects
// the calls that shm_open, sem_open and mkstemp make. Calls on other paths proceed, and Landlock checks them.

const sharedMemory = "/dev/shm"

// mountsSharedMemory is false where the mount would hide a folder that the program needs.
func (p Policy) mountsSharedMemory() bool {
	hides := func(folder string) bool { return contains(sharedMemory, folder) }
	return p.Mechanism.OwnMounts && isFolder(sharedMemory) && !hides(p.Writable) && !slices.ContainsFunc(p.ReadOnly, hides)
}

func (p Policy) guardsSharedMemory() bool { return p.Mechanism.Supervised && !p.mountsSharedMemory() }

func (r rules) addSharedMemory(p Policy) {
	// These IPC objects have no path that Landlock could check. A run with its own mounts also has its own IPC namespace.
	if !p.Mechanism.OwnMounts {
		r.set(refuse(unix.ENOSYS), unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL)
	}
	if !p.guardsSharedMemory() {
		return
	}
	r[unix.SYS_UNLINKAT] = rule{notify, func(g *guard, c *call) error { return g.unlink(c.path(1), c.int(2)) }}
	r[unix.SYS_LINKAT] = rule{notify, func(g *guard, c *call) error { return g.link(c.path(1), c.path(3)) }}
	if hasOlderCalls {
		r[sysUnlink] = rule{notify, func(g *guard, c *call) error { return g.unlink(c.path(0), 0) }}
		r[sysLink] = rule{notify, func(g *guard, c *call) error { return g.link(c.path(0), c.path(1)) }}
	}
}

// sharedName returns the name of a file that is directly in /dev/shm, and "" for any other path.
func sharedName(file string) string {
	if folder, name := path.Split(file); folder == sharedMemory+"/" && name != "." && name != ".." {
		return name
	}
	return ""
}

// openShared neither follows a link nor waits for a pipe, since the program can put those in the folder.
func (g *guard) openShared(name string, flags, mode int) (int, error) {
	const kept = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND
	return unix.Openat(int(g.shared.Fd()), name, flags&kept|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, uint32(mode&0o777))
}

func (g *guard) unlink(file string, flags int) error {
	name := sharedName(file)
	if name == "" {
		return errProceed
	}
	return unix.Unlinkat(int(g.shared.Fd()), name, flags)
}

func (g *guard) link(from, to string) error {
	if from, to = sharedName(from), sharedName(to); from == "" || to == "" {
		return errProceed
	}
	return unix.Linkat(int(g.shared.Fd()), from, int(g.shared.Fd()), to, 0)
}
