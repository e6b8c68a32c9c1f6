package host

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// This file decides whether a process used a GPU. Only the frameworks keep a readable list of devices, so
// GPU use by XGBoost, CuPy, ONNX Runtime and others is inferred from the driver library that they load.

// SawGPU reports whether a framework in the process had found an accelerator.
// TensorFlow lists an XLA_GPU even for a card that it cannot use.
func SawGPU(f schemas.Fingerprint) bool {
	return slices.ContainsFunc(f.Frameworks, func(framework schemas.Framework) bool {
		return slices.ContainsFunc(framework.Devices, func(device string) bool {
			return !strings.Contains(device, "CPU") && !strings.HasPrefix(device, "XLA_")
		})
	})
}

// UsedGPU reports whether a framework or any other library in the process used an accelerator.
func UsedGPU(f schemas.Fingerprint) bool {
	if f.GPUUse == "" { // older fingerprints do not have this field, so infer it from the libraries
		return gpuUse(f, schemas.JournalProcess{}) != schemas.GPUUnused
	}
	return SawGPU(f) || f.GPUUse != schemas.GPUUnused
}

// gpuUse returns a fingerprint's GPUUse.
func gpuUse(f schemas.Fingerprint, process schemas.JournalProcess) string {
	switch {
	case SawGPU(f):
		return schemas.GPUByFramework
	case process.GPUContext:
		return schemas.GPUByLibrary
	case len(f.Devices) == 0 || hidesGPUs(process.Environment):
		return schemas.GPUUnused
	}
	// A framework that is built for a GPU may load the driver and never use it.
	unexplained := func(library string, loads func(schemas.Framework) bool) bool {
		loaded := slices.ContainsFunc(f.Libraries, func(each schemas.Library) bool { return each.Name == library })
		return loaded && (process.GPUStarted || !slices.ContainsFunc(f.Frameworks, loads))
	}
	hasAMD := slices.ContainsFunc(f.Devices, func(device schemas.Device) bool { return device.Vendor == "amd" })
	if unexplained("cuda driver", isForCUDA) || hasAMD && unexplained("hip", isForROCm) {
		return schemas.GPUByLibrary
	}
	return schemas.GPUUnused
}

func isForCUDA(framework schemas.Framework) bool {
	return framework.CUDABuild != nil && *framework.CUDABuild || framework.Details["plugin"] == "cuda"
}

func isForROCm(framework schemas.Framework) bool {
	return framework.Details["hip"] != "" || framework.Details["rocm_build"] == "True" || framework.Details["plugin"] == "rocm"
}

func hidesGPUs(environment map[string]string) bool {
	return slices.ContainsFunc([]string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}, func(name string) bool {
		visible, chosen := environment[name]
		return chosen && (visible == "" || visible == "-1")
	})
}
