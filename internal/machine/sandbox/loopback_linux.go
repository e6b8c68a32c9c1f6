package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Landlock cannot tell the program's own ports from the machine's. A network namespace can, where
// the kernel lets a user have one. Bubblewrap always makes its own.

// inOwnNetwork has a process start with no interface but a loopback that is down, and the right to raise that.
func inOwnNetwork(attributes *syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWUTS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	return attributes
}

// canOwnNetwork tries it, since Ubuntu grants the namespace and then refuses every use of it.
func canOwnNetwork() bool {
	cmd := exec.Command("/proc/self/exe", loopbackStage)
	cmd.SysProcAttr = inOwnNetwork(&syscall.SysProcAttr{})
	return cmd.Run() == nil
}

func (p Policy) ownsNetwork() bool { return p.Mechanism.OwnNetwork && !p.Network }

// raiseLoopback also names the machine localhost, since launchers connect to it by its name.
func raiseLoopback() error {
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
		return fmt.Errorf("raising the loopback: %w", err)
	}
	return unix.Sethostname([]byte("localhost"))
}
