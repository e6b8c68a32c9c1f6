package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guard is the part of the supervisor that answers the filter's notifications. See seccomp_unotify(2).
//
// Another thread of the program can change what an argument points to, or what a descriptor stands for, after
// the guard has looked. So a handler lets a call proceed only if it would be safe with any such change.
// Otherwise it makes the call itself, with its own copy.
type guard struct {
	policy Policy
	// scratch is the real path of the policy's Writable.
	scratch string
	// shared is the policy's SharedMemory, and port the socket of its Port, which has no name.
	shared, port *os.File
	// binds and connects lead to one goroutine each, so that the program cannot make the supervisor need more threads or descriptors.
	binds    chan func()
	connects chan func() bool
	// prefix starts the program's abstract socket names.
	prefix string
}

func newGuard(p Policy) (*guard, error) {
	const maxWaiting = 4096
	g := &guard{policy: p, prefix: "\x00" + rand.Text(), binds: make(chan func()), connects: make(chan func() bool, maxWaiting)}
	var err error
	if g.scratch, err = filepath.EvalSymlinks(p.Writable); err != nil {
		return nil, err
	}
	if g.shared, err = os.Open(p.SharedMemory); err != nil {
		return nil, err
	}
	go g.retryConnects()
	return g, g.startBinding()
}

var (
	// errProceed has the kernel make the call, under Landlock.
	errProceed = errors.New("proceed")
	// errAnswered means that the handler has answered, or will.
	errAnswered = errors.New("answered")
)

// serve answers notifications until the program's last process has gone.
func (g *guard) serve(listener *os.File) {
	defer listener.Close() // the calls then fail
	runtime.LockOSThread() // capabilities are a thread's
	if dropCapabilities(g.policy) != nil {
		return
	}
	handlers := rulesFor(g.policy, os.Getpid())
	// This hands the CPU straight back and forth. Kernels before 6.6 refuse it.
	_ = unix.IoctlSetInt(int(listener.Fd()), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		c := &call{listener: listener}
		switch err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); {
		case err == nil:
			c.answer(handlers[c.number].handle(g, c))
		case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT): // ENOENT is a caller that has died
			return
		}
	}
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	thread, _ uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

// call is a system call of the program's that waits for its answer.
type call struct {
	notification
	listener *os.File
}

func (c *call) ioctl(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, c.listener.Fd(), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (c *call) answer(result error) {
	response := struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: c.id}
	switch errno, isErrno := errors.AsType[unix.Errno](result); {
	case errors.Is(result, errAnswered):
		return
	case errors.Is(result, errProceed):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case result != nil:
		response.errno = -int32(unix.EACCES)
	}
	_ = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have died
}

func (c *call) isWaiting() bool {
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// addDescriptor is the kernel's struct seccomp_notif_addfd.
type addDescriptor struct {
	id                             uint64
	flags, ours, theirs, openFlags uint32
}

// give answers the call with a descriptor, which it closes here. Of flags, only O_CLOEXEC counts.
func (c *call) give(descriptor, flags int) error {
	defer unix.Close(descriptor)
	request := addDescriptor{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, ours: uint32(descriptor), openFlags: uint32(flags & unix.O_CLOEXEC)}
	if err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request)); err != nil {
		return err
	}
	return errAnswered
}

// replace makes the call's first argument stand for a descriptor of ours, with the flags that it had.
func (c *call) replace(descriptor int) error {
	info, err := os.ReadFile(c.proc("fdinfo/" + strconv.Itoa(c.int(0))))
	if err != nil {
		return unix.EBADF
	}
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, _ := strconv.ParseUint(octal, 8, 32)
	if err := unix.SetNonblock(descriptor, flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	request := addDescriptor{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, ours: uint32(descriptor), theirs: uint32(c.int(0)), openFlags: uint32(flags & unix.O_CLOEXEC)}
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

func (c *call) int(argument int) int { return int(int32(c.args[argument])) }

// proc returns the path of an entry in the calling thread's folder of /proc.
func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

// read returns up to size bytes from where an argument points. It returns fewer if the caller's memory ends.
func (c *call) read(argument, size int) []byte {
	if size <= 0 {
		return nil
	}
	data, start := make([]byte, size), uintptr(c.args[argument])
	ours := []unix.Iovec{{Base: &data[0]}}
	ours[0].SetLen(size)
	first := min(size, os.Getpagesize()-int(start%uintptr(os.Getpagesize())))
	theirs := []unix.RemoteIovec{{Base: start, Len: first}, {Base: start + uintptr(first), Len: size - first}}
	count, err := unix.ProcessVMReadv(int(c.thread), ours, theirs, 0)
	if err != nil {
		return nil
	}
	return data[:count]
}

// path returns the string that an argument points to, or "" if that cannot be read.
func (c *call) path(argument int) string {
	text, _, isWhole := bytes.Cut(c.read(argument, unix.PathMax), []byte{0})
	if !isWhole {
		return ""
	}
	return string(text)
}

// openOwn finds a path as the caller would from one of its folders, and returns an O_PATH descriptor if the file is the
// program's own. An empty path is the folder's descriptor itself. flags may be O_NOFOLLOW.
func (g *guard) openOwn(c *call, folder int, path string, flags int) (*os.File, error) {
	start := c.proc("fd/" + strconv.Itoa(folder))
	if folder == unix.AT_FDCWD {
		start = c.proc("cwd")
	}
	isDescriptor := path == ""
	switch rest, isSelf := strings.CutPrefix(path, "/proc/self/"); {
	case isSelf: // the C library names a descriptor so
		path = c.proc(rest)
	case isDescriptor:
		path, flags = start, 0
	case path[0] != '/':
		path = start + "/" + path
	}
	file, err := os.OpenFile(path, unix.O_PATH|flags, 0)
	if err != nil {
		return nil, err
	}
	place, _ := os.Readlink(pathOf(file))
	isInMemory := isDescriptor && strings.HasPrefix(place, "/memfd:")
	if !holds(g.scratch, place) && !isInMemory {
		_ = file.Close()
		return nil, unix.EACCES
	}
	return file, nil
}

// pathOf returns a path that leads to an open file, whatever has become of its name.
func pathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
