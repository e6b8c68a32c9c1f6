package host

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// The name may carry the hash that a wheel's build adds, as in libcudart-9335f6a2.so.12.
var computeLibrary = regexp.MustCompile(`^lib(cudart|cudnn|cuda|cublas|cufft|cusolver|cusparse|nccl|nvinfer|amdhip64|MIOpen|tpu|` +
	`mkl_rt|(?:scipy_)?openblas\w*)(?:-[\w.-]+?)?\.so\.?([\d.]*)$`)

var libraryNames = map[string]string{"cudart": "cuda", "cuda": "cuda driver", "nvinfer": "tensorrt", "amdhip64": "hip", "MIOpen": "miopen", "mkl_rt": "mkl"}

// AddProcess adds the session's Python, frameworks and loaded libraries, as of the end of a cell, to a
// fingerprint. Library versions are queried in the given place, never with a Python that the session names.
func AddProcess(ctx context.Context, f *schemas.Fingerprint, session *journal.Session, cell int, dists map[string]*site.Dist, place launch.Place) {
	process := session.Process(cell)
	f.Python, f.Frameworks, f.OS.Libc = session.Python, process.Frameworks, session.Libc
	f.Frameworks = withMetal(f.Frameworks, session.Variables(min(cell, len(session.Cells))))
	f.OS.Rosetta = session.Python.Machine == "x86_64" &&
		slices.ContainsFunc(f.Devices, func(d schemas.Device) bool { return strings.HasPrefix(d.Name, "Apple M") })
	f.Libraries, f.Probes = nil, slices.Clone(f.Probes)
	for _, file := range process.Libraries {
		parts := computeLibrary.FindStringSubmatch(filepath.Base(file))
		if parts == nil {
			continue
		}
		library := schemas.Library{Name: parts[1], Version: parts[2], Path: file}
		if name, ok := libraryNames[library.Name]; ok {
			library.Name = name
		} else if strings.Contains(library.Name, "openblas") {
			library.Name = "openblas"
		}
		if rel, ok := site.Relative(file); ok {
			library.Path = rel
		}
		if owner := distributionOf(dists, library.Path); owner != nil {
			library.Version = owner.Version
		} else if (library.Name == "cudnn" || library.Name == "cuda") && strings.Count(library.Version, ".") < 2 {
			version, err := queryVersion(ctx, place, file, library.Name)
			f.Probes = append(f.Probes, outcome(library.Name+" version", err))
			if err == nil {
				library.Version = version
			}
		}
		f.Libraries = append(f.Libraries, library)
	}
	f.GPUUse = ""
	if use := gpuUse(*f, process); use != schemas.GPUUnused || len(f.Devices) > 0 {
		f.GPUUse = use
	}
}

// withMetal adds the MPS device to torch if a tensor is on it, because torch keeps no list of Apple's devices.
func withMetal(all []schemas.Framework, variables []schemas.Variable) []schemas.Framework {
	onMetal := slices.ContainsFunc(variables, func(v schemas.Variable) bool { return strings.HasPrefix(v.Device, "mps") })
	at := slices.IndexFunc(all, func(framework schemas.Framework) bool { return framework.Name == "torch" && framework.Devices == nil })
	if onMetal && at >= 0 {
		all = slices.Clone(all)
		all[at].Devices = []string{"CPU:0", "MPS:0"}
	}
	return all
}

// distributionOf returns the distribution that ships a library and has the same version number as the library, or nil.
func distributionOf(dists map[string]*site.Dist, file string) *site.Dist {
	for name, dist := range dists {
		if frameworks.Of(name).WrapsLibrary && slices.Contains(dist.Files, file) {
			return dist
		}
	}
	return nil
}

func queryVersion(ctx context.Context, place launch.Place, file, name string) (string, error) {
	var n int
	place.Timeout = 5 * time.Second
	if err := launch.Tool(ctx, place, "library_version", map[string]string{"name": name, "path": file}, &n); err != nil {
		return "", fmt.Errorf("%s did not report its version: %w", filepath.Base(file), err)
	}
	switch {
	case n <= 0:
		return "", fmt.Errorf("%s did not report its version", filepath.Base(file))
	case name == "cuda":
		return fmt.Sprintf("%d.%d", n/1000, n%1000/10), nil
	case n < 90000: // cuDNN 9 gave the minor version another digit
		return fmt.Sprintf("%d.%d.%d", n/1000, n%1000/100, n%100), nil
	}
	return fmt.Sprintf("%d.%d.%d", n/10000, n%10000/100, n%100), nil
}
