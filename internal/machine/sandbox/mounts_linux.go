package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Landlock can allow writes to /proc only as a whole, and does not protect a file's mode. CUDA needs to write in /proc,
// and a linker needs to change modes. Both are safe in the run's own namespaces, if the kernel lets users create them.

// inOwnMounts starts a process as PID 1 in new mount, PID and IPC namespaces, with the capability to change its mounts.
func inOwnMounts(attributes *syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return attributes
}

// canOwnMounts tests the namespaces by using them, because a container that masks parts of /proc does not allow a new /proc mount.
func canOwnMounts() bool {
	cmd := exec.Command("/proc/self/exe", mountsStage)
	cmd.SysProcAttr = inOwnMounts(&syscall.SysProcAttr{})
	return cmd.Run() == nil
}

// arrangeMounts makes everything read-only except the scratch folder, the run's /dev/shm, and the /proc folders of the run's own processes.
func arrangeMounts(p Policy) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	writable := []string{p.Writable}
	if p.mountsSharedMemory() {
		if err := unix.Mount(p.SharedMemory, sharedMemory, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	if !p.guardsSharedMemory() {
		writable = append(writable, existing([]string{sharedMemory})...)
	}
	mountPoints := slices.Clone(writable)
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil && entry.Type()&os.ModeSymlink == 0 {
			mountPoints = append(mountPoints, "/proc/"+entry.Name())
		}
	}
	var errs []error
	for _, path := range mountPoints {
		errs = append(errs, unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""))
	}
	errs = append(errs, unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	for _, path := range slices.Concat(writable, []string{"/proc"}) {
		errs = append(errs, unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
	}
	return errors.Join(errs...)
}
