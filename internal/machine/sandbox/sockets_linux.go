package sandbox

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Before version 9, Landlock lets a program connect to any Unix socket, such as ssh-agent's or Docker's. Data loader
// workers need Unix sockets to talk to each other, so they cannot simply be denied. Instead, the program never holds a
// socket that can still connect: socket returns a placeholder whose peer is closed, and bind and connect replace it with
// a socket that the guard has created. A program with no loopback interface reaches the policy's Port in the same way.

func (p Policy) guardsUnixSockets() bool { return p.Mechanism.Supervised && p.Mechanism.ABI < 9 }

func (p Policy) guardsPort() bool { return p.Port != 0 && !p.Loopback() }

func (r rules) addSockets(p Policy) {
	const domain, kind, kindBits = 0, 1, 0xf
	// The oracle recognises this error as caused by the sandbox.
	blocked := refuse(unix.ENETUNREACH)
	streams := ifBits(kind, kindBits, unix.SOCK_STREAM, notify)
	unixSockets, internet, others := allow, blocked, blocked
	switch {
	case p.Network:
		internet, others = allow, allow
	case p.ownsNetwork():
		internet, others = allow, slices.Concat(ifEqual(domain, unix.AF_INET6, allow), ifEqual(domain, unix.AF_NETLINK, allow), blocked)
	case p.guardsPort():
		internet = slices.Concat(streams, blocked)
		r.set(slices.Concat(ifEqual(1, unix.IPPROTO_TCP, skip), allow), unix.SYS_SETSOCKOPT)
	}
	if p.guardsUnixSockets() {
		unixSockets = slices.Concat(streams, refuse(unix.EPERM))
		// A pair of datagram sockets could still send to any address.
		pairs := slices.Concat(ifBits(kind, kindBits, unix.SOCK_STREAM, allow), ifBits(kind, kindBits, unix.SOCK_SEQPACKET, allow), refuse(unix.EPERM))
		r.set(pairs, unix.SYS_SOCKETPAIR)
	}
	test := [][]bpf.Instruction{ifEqual(domain, unix.AF_UNIX, unixSockets), ifEqual(domain, unix.AF_INET, internet), others}
	r[unix.SYS_SOCKET] = rule{slices.Concat(test...), givePlaceholder}
	if p.guardsUnixSockets() || p.guardsPort() {
		r[unix.SYS_BIND], r[unix.SYS_CONNECT] = rule{notify, (*guard).bind}, rule{notify, (*guard).connect}
	}
}

func givePlaceholder(_ *guard, c *call) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|c.int(1)&unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_ = unix.Close(pair[1])
	return c.returnDescriptor(pair[0], c.int(1))
}

// address returns the family of the address that bind or connect was given, and its other bytes.
func (c *call) address() (family uint16, rest []byte) {
	data := c.read(1, min(c.int(2), unix.SizeofSockaddrUnix))
	if len(data) < 2 {
		return unix.AF_UNSPEC, nil
	}
	return binary.NativeEndian.Uint16(data), data[2:]
}

// socketName returns a path, or an abstract name that starts with a zero byte. Abstract names get the
// run's prefix, so that they cannot refer to a socket outside the run.
func (g *guard) socketName(given []byte) string {
	switch {
	case len(given) == 0: // the kernel would choose one
		return g.prefix + rand.Text()
	case given[0] != 0:
		path, _, _ := bytes.Cut(given, []byte{0})
		return string(path)
	case bytes.HasPrefix(given, []byte(g.prefix)): // as getsockname has returned it
		return string(given)
	}
	return fmt.Sprintf("%s%x", g.prefix, sha256.Sum256(given))
}

func (g *guard) bind(c *call) error {
	family, given := c.address()
	switch {
	case family == unix.AF_INET && g.policy.guardsPort():
		return unix.ENETUNREACH
	case family != unix.AF_UNIX || !g.policy.guardsUnixSockets():
		return errProceed
	}
	name := g.socketName(given)
	if name[0] != 0 && name[0] != '/' {
		folder, err := os.Readlink(c.proc("cwd"))
		if err != nil {
			return err
		}
		name = folder + "/" + name
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	bound := make(chan error)
	g.binds <- func() { bound <- unix.Bind(socket, &unix.SockaddrUnix{Name: name}) }
	if err := <-bound; err != nil {
		return err
	}
	// A socket that listens can no longer connect.
	if err := unix.Listen(socket, unix.SOMAXCONN); err != nil {
		return err
	}
	return c.replace(socket)
}

// startBinding starts a thread for bind calls, which Landlock confines to the scratch folder. Checking
// the path first would not be safe, since the program can change symlinks in between.
func (g *guard) startBinding() error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		started <- keepSocketsBelow(g.scratch)
		for bind := range g.binds {
			bind()
		}
	}()
	return <-started
}

func keepSocketsBelow(folder string) error {
	parent, err := unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	ruleset, err := landlock.LandlockCreateRuleset(&landlock.RulesetAttr{HandledAccessFS: landlock.AccessFSMakeSock}, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if err := errors.Join(
		landlock.LandlockAddPathBeneathRule(ruleset, &landlock.PathBeneathAttr{AllowedAccess: landlock.AccessFSMakeSock, ParentFd: parent}, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	); err != nil {
		return err
	}
	// The library's function would restrict every thread.
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (g *guard) connect(c *call) error {
	var try func() error
	switch family, given := c.address(); {
	case family == unix.AF_INET && g.policy.guardsPort():
		if !bytes.HasPrefix(given, append(binary.BigEndian.AppendUint16(nil, uint16(g.policy.Port)), 127, 0, 0, 1)) {
			return unix.ENETUNREACH
		}
		try = func() error { return connectTo(c, pathOf(g.port)) }
	case family == unix.AF_UNIX && g.policy.guardsUnixSockets():
		try = func() error { return g.connectToOwn(c, g.socketName(given)) }
	default:
		return errProceed
	}
	err := try()
	if !errors.Is(err, unix.EAGAIN) { // the server's queue is full
		return err
	}
	tryAgain := func() (isDone bool) {
		err := try()
		if isDone = !errors.Is(err, unix.EAGAIN) || !c.isWaiting(); isDone {
			c.answer(err)
		}
		return isDone
	}
	select {
	case g.connects <- tryAgain:
		return errAnswered
	default:
		return err
	}
}

func (g *guard) retryConnects() {
	var waiting []func() bool
	for {
		if len(waiting) == 0 {
			waiting = append(waiting, <-g.connects)
		}
		time.Sleep(2 * time.Millisecond)
		for len(g.connects) > 0 && len(waiting) < cap(g.connects) {
			waiting = append(waiting, <-g.connects)
		}
		waiting = slices.DeleteFunc(waiting, func(tryAgain func() bool) bool { return tryAgain() })
	}
}

func (g *guard) connectToOwn(c *call, name string) error {
	if strings.HasPrefix(name, g.prefix) {
		return connectTo(c, name)
	}
	file, err := g.openOwn(c, unix.AT_FDCWD, name, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return connectTo(c, pathOf(file))
}

func connectTo(c *call, name string) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.Connect(socket, &unix.SockaddrUnix{Name: name}); err != nil {
		return err
	}
	return c.replace(socket)
}

// openPort listens on a Unix socket that nothing else can reach, since it is unlinked before the program starts.
func (g *guard) openPort() error {
	name := pathOf(g.shared) + "/" + rand.Text()
	defer os.Remove(name)
	err := sendListener(unix.AF_UNIX, &unix.SockaddrUnix{Name: name})
	if err == nil {
		g.port, err = os.OpenFile(name, unix.O_PATH, 0)
	}
	return err
}
