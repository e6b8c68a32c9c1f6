package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/shirou/gopsutil/v4/disk"
)

// This file lets the user's own code read all of their files, but keeps it from changing any.

// userFolders returns the folders that hold the user's files. It leaves out /run, where the system's services have their sockets.
func userFolders() []string {
	return slices.DeleteFunc(existing([]string{"/*", "/run/media"}), func(path string) bool { return path == "/proc" || path == "/dev" || path == "/run" })
}

// arguments creates the overlay's folders, and returns the bubblewrap arguments that mount it.
func (o Overlay) arguments() []string {
	if o.Changes == "" {
		return []string{"--overlay-src", o.Folder, "--tmp-overlay", o.Folder}
	}
	upper, work := filepath.Join(o.Changes, "upper"), filepath.Join(o.Changes, "work")
	_, _ = os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700) // bubblewrap reports a missing folder
	return []string{"--overlay-src", o.Folder, "--overlay", upper, work, o.Folder}
}

// CanMount tests whether an overlay can be mounted. That needs bubblewrap 0.11 and Linux 5.11, and not every file system can be a layer.
func (m Mechanism) CanMount(o Overlay) bool {
	if m.Name != Bubblewrap {
		return false
	}
	// An overlay would hide what is mounted inside its folder.
	mounts, err := disk.Partitions(true)
	if err != nil || slices.ContainsFunc(mounts, func(mount disk.PartitionStat) bool {
		return mount.Mountpoint != o.Folder && contains(o.Folder, mount.Mountpoint)
	}) {
		return false
	}
	return exec.Command("bwrap", slices.Concat([]string{"--ro-bind", "/", "/"}, m.bubblewrapArguments(), o.arguments(), []string{"true"})...).Run() == nil
}
