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

// Landlock can open /proc for writing only as a whole, and does not cover a file's mode. CUDA needs the one
// and a linker the other. Both are safe in namespaces of the run's own, where the kernel lets a user have those.

// inOwnMounts has a process start as the first of its own, with the right to change its view of the folders.
func inOwnMounts(attributes *syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return attributes
}

// canOwnMounts tries it, since a container that hides parts of /proc allows no new one.
func canOwnMounts() bool {
	cmd := exec.Command("/proc/self/exe", mountsStage)
	cmd.SysProcAttr = inOwnMounts(&syscall.SysProcAttr{})
	return cmd.Run() == nil
}

// arrangeMounts leaves writable only the scratch folder, the run's /dev/shm, and the folders in /proc of the namespace's own processes.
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
	apart := slices.Clone(writable)
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil && entry.Type()&os.ModeSymlink == 0 {
			apart = append(apart, "/proc/"+entry.Name())
		}
	}
	var errs []error
	for _, path := range apart {
		errs = append(errs, unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""))
	}
	errs = append(errs, unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	for _, path := range slices.Concat(writable, []string{"/proc"}) {
		errs = append(errs, unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
	}
	return errors.Join(errs...)
}
