package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Landlock cannot distinguish the program's own ports from the machine's. A network namespace
// separates them, if the kernel lets users create one. Bubblewrap always creates its own.

// inOwnNetwork starts a process in a new network namespace, with the capability to bring its loopback interface up.
func inOwnNetwork(attributes *syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWUTS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	return attributes
}

// canOwnNetwork tests a network namespace by using one, because Ubuntu allows creating it and then denies every use.
func canOwnNetwork() bool {
	cmd := exec.Command("/proc/self/exe", loopbackStage)
	cmd.SysProcAttr = inOwnNetwork(&syscall.SysProcAttr{})
	return cmd.Run() == nil
}

func (p Policy) ownsNetwork() bool { return p.Mechanism.OwnNetwork && !p.Network }

// bringUpLoopback also sets the host name to localhost, since distributed launchers connect to the machine by name.
func bringUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bringing up the loopback interface: %w", err)
	}
	return unix.Sethostname([]byte("localhost"))
}
