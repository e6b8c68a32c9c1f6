package sandbox

import (
	"path"

	"golang.org/x/sys/unix"
)

// Landlock can open /dev/shm only as a whole, with what the user's other programs keep there. So it stays closed, and
// the guard serves its names from the private folder, to the calls that shm_open, sem_open and mkstemp make.
// Any other path proceeds, and Landlock judges it.

const (
	sharedMemory = "/dev/shm"
	// sharedPrefix starts each name in the private folder, so that none is ".." or the socket of the Port.
	sharedPrefix = "shm-"
)

func (r rules) addSharedMemory() {
	r[unix.SYS_UNLINKAT] = rule{notify, func(g *guard, c *call) error { return g.unlink(c.path(1)) }}
	r[unix.SYS_LINKAT] = rule{notify, func(g *guard, c *call) error { return g.link(c.path(1), c.path(3)) }}
	if hasOlderCalls {
		r[sysUnlink] = rule{notify, func(g *guard, c *call) error { return g.unlink(c.path(0)) }}
		r[sysLink] = rule{notify, func(g *guard, c *call) error { return g.link(c.path(0), c.path(1)) }}
	}
	// System V's objects and message queues have no path for Landlock to judge.
	r.set(refuse(unix.ENOSYS), unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL)
}

// sharedName returns the private folder's name for a file that is directly in /dev/shm, and "" for any other path.
func sharedName(file string) string {
	if folder, name := path.Split(file); folder == sharedMemory+"/" && name != "" {
		return sharedPrefix + name
	}
	return ""
}

func (g *guard) openShared(name string, flags, mode int) (int, error) {
	const kept = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND
	return unix.Openat(int(g.private.Fd()), name, flags&kept|unix.O_CLOEXEC, uint32(mode&0o777))
}

func (g *guard) unlink(file string) error {
	name := sharedName(file)
	if name == "" {
		return errProceed
	}
	return unix.Unlinkat(int(g.private.Fd()), name, 0)
}

func (g *guard) link(from, to string) error {
	if from, to = sharedName(from), sharedName(to); from == "" || to == "" {
		return errProceed
	}
	return unix.Linkat(int(g.private.Fd()), from, int(g.private.Fd()), to, 0)
}
