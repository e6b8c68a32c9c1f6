package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// This file finds the devices and driver files that a program needs to use this machine's accelerators.

var gpuFiles = []string{"/dev/nvidia*", "/dev/kfd", "/dev/dri", "/dev/dxg", "/dev/accel*", "/dev/vfio"}

const nvidiaControl = "/dev/nvidiactl"

// makeDeviceFiles creates NVIDIA's device files. The first CUDA program after a boot normally does
// this, with a setuid helper that cannot run in the sandbox.
var makeDeviceFiles = sync.OnceFunc(func() {
	if existing([]string{"/proc/driver/nvidia/version", nvidiaControl}) == nil || existing([]string{"/dev/nvidia-uvm"}) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	// doctor reports anything that is still missing.
	_ = exec.CommandContext(ctx, "nvidia-smi", "--list-gpus").Run()
	_ = exec.CommandContext(ctx, "nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0").Run()
})

// driverLibraries must match the kernel module, so images do not include them. The libraries for ROCm and TPUs need not match.
var driverLibraries = []string{"libcuda.so*", "libcudadebugger.so*", "libnvidia-*.so*", "libnvcuvid.so*", "libdxcore.so"}

// DriverLibrary returns the path at which a program finds NVIDIA's driver, or "" on a machine without it.
func DriverLibrary(inImage bool) string {
	const name = DriverLibraries + "/libcuda.so.1"
	if inImage && driverFiles()[name] != "" {
		return name
	}
	return driverFiles()[name]
}

// driverFiles maps the paths of NVIDIA's driver files inside an image to their paths on this machine.
var driverFiles = sync.OnceValue(func() map[string]string {
	folders := append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), "/usr/lib/wsl/lib", "/run/opengl-driver/lib")
	known, _ := exec.Command("/sbin/ldconfig", "-p").Output() // a system without ldconfig has the driver in one of the folders above
	for line := range strings.Lines(string(known)) {
		// Skip 32-bit libraries, which do not have 64 in their description.
		if description, file, _ := strings.Cut(strings.TrimSpace(line), " => "); strings.HasPrefix(description, "libcuda.so.1 ") && strings.Contains(description, "64") {
			folders = append(folders, filepath.Dir(file))
		}
	}
	files := map[string]string{}
	for _, folder := range folders {
		if filepath.Base(folder) == "stubs" || !filepath.IsAbs(folder) || existing([]string{filepath.Join(folder, "libcuda.so.1")}) == nil {
			continue
		}
		for _, pattern := range driverLibraries {
			for _, file := range existing([]string{filepath.Join(folder, pattern)}) {
				if _, err := os.Stat(file); err == nil && files[DriverLibraries+"/"+filepath.Base(file)] == "" {
					files[DriverLibraries+"/"+filepath.Base(file)] = file
				}
			}
		}
	}
	if program, err := exec.LookPath("nvidia-smi"); err == nil {
		files[DriverPrograms+"/nvidia-smi"] = program
	}
	for _, folder := range existing([]string{"/usr/lib/wsl/drivers"}) { // WSL's libcuda loads the real one from there
		files[folder] = folder
	}
	return files
})
