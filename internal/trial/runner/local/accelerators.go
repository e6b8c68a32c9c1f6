package local

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file leads a run to its compute libraries and compilers: the installation's own, or this machine's.

var (
	// ofAccelerators are the variables of a machine that no bundle records.
	ofAccelerators = regexp.MustCompile(`^(CC|CXX|CPATH|LIBRARY_PATH|GPU_DEVICE_ORDINAL|GLOO_SOCKET_IFNAME|PJRT_DEVICE|(CLOUD_)?TPU_\w+)$`)
	// libraryFolders say where this machine's compute libraries are.
	libraryFolders = regexp.MustCompile(`^((LD_)?LIBRARY_PATH|CPATH|(CUDA|CUDNN|ROCM|HIP)_(HOME|PATH|ROOT|DIR)|TPU_LIBRARY_PATH|TRITON_\w+_PATH)$`)
	dataFolder     = regexp.MustCompile(`--xla_gpu_cuda_data_dir=(\S+)`)
)

// addAcceleratorVariables puts an installation's own CUDA first. machineFlags are XLA's that name this machine's folders.
func addAcceleratorVariables(vars map[string]string, machineFlags string, in *builder.Installation) {
	prepend := func(name, pattern string) {
		for _, folder := range ownFolders(in, pattern) {
			vars[name] = strings.TrimSuffix(folder+":"+vars[name], ":") // an empty entry would mean the working folder
		}
	}
	prepend("LD_LIBRARY_PATH", "nvidia/*/lib")
	prepend("PATH", "nvidia/*/bin")
	// XLA before TensorFlow 2.14 does not look for its compiler among the wheels.
	for _, compiler := range ownFolders(in, "nvidia/*/nvvm") {
		machineFlags = dataFolder.ReplaceAllString(machineFlags, "") + " --xla_gpu_cuda_data_dir=" + path.Dir(compiler)
	}
	run, _ := envvars.SplitXLAFlags(vars[envvars.XLAFlags])
	if vars[envvars.XLAFlags] = strings.Join(strings.Fields(run+" "+machineFlags), " "); vars[envvars.XLAFlags] == "" {
		delete(vars, envvars.XLAFlags)
	}
}

// ownFolders returns the folders of NVIDIA's wheels that match a pattern, if the run is to prefer those.
func ownFolders(in *builder.Installation, pattern string) (folders []string) {
	if !in.OwnCUDA {
		return nil
	}
	matches, _ := fs.Glob(in.Files, pattern)
	for _, match := range matches {
		folders = append(folders, path.Join(in.Site, match))
	}
	return folders
}

// toolkitFolders returns where this machine has its compute libraries and compilers, as a cluster's modules
// or conda put them anywhere. vars are the replayer's own, since a bundle's must open no folder.
func toolkitFolders(vars map[string]string) (folders []string) {
	for name, value := range vars {
		if libraryFolders.MatchString(name) {
			folders = append(folders, filepath.SplitList(value)...)
		}
	}
	var prefixes []string
	if parts := dataFolder.FindStringSubmatch(vars[envvars.XLAFlags]); parts != nil {
		prefixes = append(prefixes, strings.Trim(parts[1], `"'`))
	}
	for _, command := range []string{"nvcc", "ptxas", "hipcc", "gcc", vars["CC"], vars["CXX"]} {
		name, _, _ := strings.Cut(command, " ")
		if program, err := exec.LookPath(name); err == nil && filepath.Base(filepath.Dir(program)) == "bin" {
			prefixes = append(prefixes, filepath.Dir(filepath.Dir(program)))
		}
	}
	// A prefix may be ~/.local, whose other folders are private.
	home, _ := os.UserHomeDir()
	for _, prefix := range prefixes {
		for _, part := range []string{"bin", "lib", "lib64", "libexec", "include", "nvvm", "targets", "amdgcn", "llvm", "*-conda-linux-gnu"} {
			if matches, _ := filepath.Glob(filepath.Join(prefix, part)); prefix != home {
				folders = append(folders, matches...)
			}
		}
	}
	return folders
}
