package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A socket stays in the network namespace where it was created. So a stage inside the sandbox listens on the
// policy's port and sends the socket out. The program can then reach one reprobox server and nothing else.

// The descriptors through which a stage sends the filter's listener to the supervisor, and the port's to reprobox.
const callsThrough, portThrough = 3, 4

func openPort(port int) error {
	return sendListener(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
}

func sendListener(family int, address unix.Sockaddr) error {
	listener, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Bind(listener, address), unix.Listen(listener, unix.SOMAXCONN)); err != nil {
		return fmt.Errorf("opening the run's port: %w", err)
	}
	return sendFile(portThrough, listener)
}

// sendFile sends a descriptor through a socket, and closes both.
func sendFile(through, descriptor int) error {
	return errors.Join(unix.Sendmsg(through, []byte{0}, unix.UnixRights(descriptor), nil, 0), unix.Close(descriptor), unix.Close(through))
}

// awaitFile returns a socket through which a stage can send a file. It calls use with that file.
func awaitFile(use func(*os.File)) (*os.File, error) {
	pair, err := syscall.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		defer unix.Close(pair[0])
		if file := receiveFile(pair[0]); file != nil {
			use(file)
		}
	}()
	return os.NewFile(uintptr(pair[1]), "through"), nil
}

// receiveFile returns nil if the peer closes the socket without sending a file.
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
