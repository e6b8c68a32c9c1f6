package local

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file makes compute libraries and compilers available to a run, from the installation or from this machine.

var (
	// ofAccelerators matches machine-specific environment variables that no bundle records.
	ofAccelerators = regexp.MustCompile(`^(CC|CXX|CPATH|LIBRARY_PATH|GPU_DEVICE_ORDINAL|GLOO_SOCKET_IFNAME|PJRT_DEVICE|(CLOUD_)?TPU_\w+)$`)
	// ofDevices matches the variables that also apply inside an image.
	ofDevices = regexp.MustCompile(`_VISIBLE_DEVICES$|_SOCKET_IFNAME$|^(CUDA_DEVICE_ORDER|GPU_DEVICE_ORDINAL|HSA_OVERRIDE_GFX_VERSION|PJRT_DEVICE|(CLOUD_)?TPU_\w+)$`)
	// libraryFolders matches the variables that say where this machine's compute libraries are.
	libraryFolders = regexp.MustCompile(`^((LD_)?LIBRARY_PATH|CPATH|(CUDA|CUDNN|ROCM|HIP)_(HOME|PATH|ROOT|DIR)|TPU_LIBRARY_PATH|TRITON_\w+_PATH)$`)
	dataFolder     = regexp.MustCompile(`--xla_gpu_cuda_data_dir=(\S+)`)
)

// addAcceleratorVariables puts an installation's own CUDA first in the search paths. machineFlags are
// the XLA flags that name local folders.
func addAcceleratorVariables(vars map[string]string, machineFlags string, space *workspace, in *builder.Installation) {
	prepend := func(name, pattern string) {
		for _, folder := range ownFolders(in, pattern) {
			vars[name] = strings.TrimSuffix(folder+":"+vars[name], ":") // an empty entry would mean the working folder
		}
	}
	if in.OwnCUDA {
		vars["LD_LIBRARY_PATH"] = strings.TrimPrefix(vars["LD_LIBRARY_PATH"]+":"+space.libraries(), ":")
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

func (w *workspace) libraries() string { return filepath.Join(w.box, "lib") }

// linkLibraries creates the unversioned names by which cuDNN 8.5 and 8.6 load two libraries. Only a full toolkit has those names.
func (w *workspace) linkLibraries(in *builder.Installation) error {
	if !in.OwnCUDA {
		return nil
	}
	errs := []error{os.Mkdir(w.libraries(), 0o700)}
	if found := ownFolders(in, "nvidia/*/lib/libnvrtc.so.*"); found != nil {
		errs = append(errs, os.Symlink(found[0], filepath.Join(w.libraries(), "libnvrtc.so")))
	}
	if driver := sandbox.DriverLibrary(in.Container != nil); driver != "" {
		errs = append(errs, os.Symlink(driver, filepath.Join(w.libraries(), "libcuda.so")))
	}
	return errors.Join(errs...)
}

// ownFolders returns the paths in NVIDIA's wheels that match a pattern, if the run should prefer those wheels.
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

// HostAccess returns this machine's folders and environment variables that every run under a policy gets.
func HostAccess(policy sandbox.Policy) (folders, variables []string) {
	return toolkitFolders(envvars.Map(os.Environ())), envvars.List(machineVariables(policy))
}

// toolkitFolders returns where this machine has its compute libraries and compilers, which cluster modules or conda may put anywhere.
// vars must be the user's own, because a bundle's variables must never make a folder readable.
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
