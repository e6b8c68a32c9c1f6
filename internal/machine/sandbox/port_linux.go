package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A socket stays in the network in which it was made. So a stage inside opens the policy's port and
// sends the socket out, and the program can reach one server of reprobox's and nothing else.

// openPort listens on the loopback, and sends the listener through a socket, which it closes.
func openPort(port, through int) error {
	defer unix.Close(through)
	listener, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(listener)
	if err := unix.Bind(listener, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return fmt.Errorf("opening the port %d: %w", port, err)
	}
	return errors.Join(unix.Listen(listener, unix.SOMAXCONN), unix.Sendmsg(through, []byte{0}, unix.UnixRights(listener), nil, 0))
}

// awaitPort returns the socket for a stage to send its listener through. The listener goes to serve.
func awaitPort(serve func(listener *os.File)) (*os.File, error) {
	pair, err := syscall.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		defer unix.Close(pair[0])
		if listener := receiveFile(pair[0]); listener != nil {
			serve(listener)
		}
	}()
	return os.NewFile(uintptr(pair[1]), "port"), nil
}

// receiveFile returns nil if the other side has gone without sending one.
func receiveFile(socket int) *os.File {
	control := make([]byte, unix.CmsgSpace(4))
	var size int
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, size, _, _, err = unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil
	}
	files, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(files[0]), "listener")
}
