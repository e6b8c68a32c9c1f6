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
// Another thread of the program can change the memory behind an argument, or the file behind a descriptor,
// after the guard has checked it. So a handler lets a call proceed only if it would be safe after any such
// change. Otherwise the handler makes the call itself, with its own copy of the arguments.
type guard struct {
	policy Policy
	// scratch is the real path of the policy's Writable.
	scratch string
	// shared is the policy's SharedMemory folder, and port is the unlinked socket for its Port.
	shared, port *os.File
	// binds and connects are each served by one goroutine, so that the program cannot make the supervisor use more threads or descriptors.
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
	// errProceed lets the kernel perform the call, subject to Landlock.
	errProceed = errors.New("proceed")
	// errAnswered means that the handler has answered, or will.
	errAnswered = errors.New("answered")
)

// serve answers notifications until the program's last process has exited.
func (g *guard) serve(listener *os.File) {
	defer listener.Close() // the calls then fail
	runtime.LockOSThread() // capabilities are per thread
	if dropCapabilities(g.policy) != nil {
		return
	}
	handlers := rulesFor(g.policy, os.Getpid())
	// This makes the kernel switch directly between the caller and the guard. Kernels before 6.6 reject it.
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

// call is a system call that is blocked until the guard answers.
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
	id                              uint64
	flags, local, remote, openFlags uint32
}

// returnDescriptor makes the call return a copy of a descriptor, and closes the original. Only O_CLOEXEC is used from flags.
func (c *call) returnDescriptor(descriptor, flags int) error {
	defer unix.Close(descriptor)
	request := addDescriptor{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, local: uint32(descriptor), openFlags: uint32(flags & unix.O_CLOEXEC)}
	if err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request)); err != nil {
		return err
	}
	return errAnswered
}

// replace replaces the descriptor in the call's first argument with one of the guard's, and keeps its flags.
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
	request := addDescriptor{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, local: uint32(descriptor), remote: uint32(c.int(0)), openFlags: uint32(flags & unix.O_CLOEXEC)}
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
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	first := min(size, os.Getpagesize()-int(start%uintptr(os.Getpagesize())))
	remote := []unix.RemoteIovec{{Base: start, Len: first}, {Base: start + uintptr(first), Len: size - first}}
	count, err := unix.ProcessVMReadv(int(c.thread), local, remote, 0)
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

// openOwn resolves a path relative to one of the caller's folder descriptors, as the caller would. It returns an O_PATH
// descriptor if the file belongs to the program. An empty path means the descriptor itself. flags may be O_NOFOLLOW.
func (g *guard) openOwn(c *call, folder int, path string, flags int) (*os.File, error) {
	start := c.proc("fd/" + strconv.Itoa(folder))
	if folder == unix.AT_FDCWD {
		start = c.proc("cwd")
	}
	isDescriptor := path == ""
	switch rest, isSelf := strings.CutPrefix(path, "/proc/self/"); {
	case isSelf: // the C library refers to descriptors this way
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
	if !contains(g.scratch, place) && !isInMemory {
		_ = file.Close()
		return nil, unix.EACCES
	}
	return file, nil
}

// pathOf returns a path that refers to an open file, even if the file has been renamed or removed.
func pathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
