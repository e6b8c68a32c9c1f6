package host

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	hostinfo "github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/reprobox/reprobox/schemas"
)

func system(ctx context.Context, m machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	f.OS = schemas.OS{Family: m.goos, Arch: runtime.GOARCH}
	if m.goos == "linux" {
		f.OS.Name, f.OS.Kernel = field(m.text("etc/os-release"), "PRETTY_NAME"), m.text("proc/sys/kernel/osrelease")
	}
	var nameErr, kernelErr error
	if f.OS.Name == "" {
		var platform, release string
		platform, _, release, nameErr = hostinfo.PlatformInformationWithContext(ctx)
		f.OS.Name = strings.TrimSpace(strings.Replace(platform, "darwin", "macOS", 1) + " " + release)
	}
	if f.OS.Kernel == "" {
		f.OS.Kernel, kernelErr = hostinfo.KernelVersionWithContext(ctx)
	}
	f.OS.WSL = strings.Contains(strings.ToLower(f.OS.Kernel), "microsoft")
	return nil, errors.Join(nameErr, kernelErr)
}

func processor(ctx context.Context, _ machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	f.CPU.Cores = runtime.NumCPU()
	infos, cpuErr := cpu.InfoWithContext(ctx)
	if len(infos) > 0 {
		f.CPU.Model, f.CPU.Vendor, f.CPU.Flags = infos[0].ModelName, infos[0].VendorID, infos[0].Flags
	}
	memory, memoryErr := mem.VirtualMemoryWithContext(ctx)
	if memory != nil {
		f.MemoryBytes = memory.Total
	}
	return nil, errors.Join(cpuErr, memoryErr)
}

func image(_ context.Context, m machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	groups := m.text("proc/1/cgroup")
	switch {
	case m.getenv("KUBERNETES_SERVICE_HOST") != "" || strings.Contains(groups, "kubepods"):
		f.Container = "kubernetes"
	case m.exists(".dockerenv") || strings.Contains(groups, "docker"):
		f.Container = "docker"
	case m.exists("run/.containerenv"):
		f.Container = "podman"
	case m.exists(".singularity.d"):
		f.Container = "apptainer"
	}
	// Kaggle's image is built on Colab's, and has Colab's environment variables too.
	if m.getenv("KAGGLE_KERNEL_RUN_TYPE") != "" {
		f.Image = &schemas.Image{Service: "kaggle", Version: m.text("etc/git_commit"), Built: m.text("etc/build_date"), Ref: m.getenv("KAGGLE_DOCKER_IMAGE")}
	} else if tag := m.getenv("COLAB_RELEASE_TAG"); tag != "" {
		name := "runtime"
		if m.getenv("COLAB_IMAGE_TYPE") == "cpu" {
			name = "cpu-runtime"
		}
		f.Image = &schemas.Image{Service: "colab", Version: tag, Ref: "us-docker.pkg.dev/colab-images/public/" + name + ":" + tag}
	} else if release := m.getenv("NVIDIA_PYTORCH_VERSION"); release != "" {
		f.Image = &schemas.Image{Service: "nvidia", Version: release, Ref: "nvcr.io/nvidia/pytorch:" + release + "-py3"}
	} else if release := m.getenv("NVIDIA_TENSORFLOW_VERSION"); release != "" {
		f.Image = &schemas.Image{Service: "nvidia", Version: release, Ref: "nvcr.io/nvidia/tensorflow:" + release + "-py3"}
	}
	if f.Container == "" && f.Image == nil {
		return nil, errAbsent
	}
	return nil, nil
}
