package diagnose

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func card(name, capability string) fact {
	return func(f *Facts) {
		f.Fingerprint.Devices = append(f.Fingerprint.Devices, schemas.Device{Vendor: "nvidia", Name: name, Capability: capability, MemoryBytes: 15 << 30})
	}
}

func driver(version string) fact { return func(f *Facts) { f.Fingerprint.Driver.NVIDIA = version } }

func t4(f *Facts) {
	card("Tesla T4", "7.5")(f)
	driver("535.104.05")(f)
}

func probeFailed(detail string) fact {
	return func(f *Facts) {
		f.Fingerprint.Probes = []schemas.Probe{{Name: "nvidia", Status: schemas.ProbeFailed, Detail: detail}}
	}
}

func framework(w schemas.Framework) fact {
	return func(f *Facts) { f.Fingerprint.Frameworks = append(f.Fingerprint.Frameworks, w) }
}

// build adds a framework that was built for a CUDA version ("" for none) and has found some devices.
func build(name, cuda string, devices ...string) fact {
	return framework(schemas.Framework{Name: name, Version: "2.1.0", CUDABuild: new(cuda != ""), BuiltCUDA: cuda, Devices: devices})
}

func visible(value string) fact {
	return func(f *Facts) { f.Environment = map[string]string{"CUDA_VISIBLE_DEVICES": value} }
}

func TestNoGPU(t *testing.T) {
	const id, none = "no-gpu", "RuntimeError: No CUDA GPUs are available"
	noKernel := func(op, devices string) string {
		return "InvalidArgumentError: No OpKernel was registered to support Op '" + op + "' used by {{node a}} with these attrs: [T=DT_FLOAT]\n" +
			"Registered devices: [" + devices + "]\nRegistered kernels:\n  device='GPU'; T in [DT_HALF]\n"
	}
	const task = "/job:localhost/replica:0/task:0"
	const placed = "InvalidArgumentError: Cannot assign a device for operation a: {{node a}} was explicitly assigned to /device:GPU:1 " +
		"but available devices are [ " + task + "/device:CPU:0"
	torch, inTF := build("torch", "12.1"), in("tensorflow/python/eager/execute.py")
	rocm := framework(schemas.Framework{Name: "torch", CUDABuild: new(false), Details: map[string]string{"hip": "6.0"}})
	check(t, []example{
		{"device", noKernel("CudnnRNN", "CPU"), given(build("tensorflow", "12.2", "CPU:0")), id, "none was available: this machine has no CUDA or ROCm device."},
		{"build", "AssertionError: Torch not compiled with CUDA enabled", given(t4, build("torch", "")), id, "none was available: torch 2.1.0 is a CPU-only build."},
		{"build and device", noKernel("CudnnRNNV2", "CPU"), given(build("tensorflow", "")), id, "device, and tensorflow 2.1.0 is a CPU-only build"},
		{"a ROCm build is no CPU build", "RuntimeError: No HIP GPUs are available", given(rocm), id, "none was available: this machine has no CUDA or ROCm device."},
		{
			"driver missing", "RuntimeError: Found no NVIDIA driver on your system.",
			given(torch, card("NVIDIA PCI device 0x2204", ""), probeFailed("nvidia-smi is not on PATH")), id, "none was available: the NVIDIA driver is not loaded.",
		},
		{"driver broken", none, given(torch, t4, probeFailed("Driver/library version mismatch")), id, "none was available: the driver does not respond (Driver/library version mismatch)."},
		{"failed probe", none, given(torch, probeFailed("no answer in 5s")), id, "none was available: reprobox could not tell whether this machine has a GPU (no answer in 5s)."},
		{"hidden by an empty value", none, given(torch, t4, visible("")), id, `none was available: CUDA_VISIBLE_DEVICES="" hides every GPU.`},
		{"hidden by -1", none, given(torch, t4, visible("-1,0")), id, "hides every GPU"},
		{"hidden by a high index", none, given(torch, t4, visible("1")), id, "hides every GPU"},
		{"visible by index", none, given(torch, t4, visible("0,5")), id, "none was available: the framework did not find the Tesla T4."},
		{"visible by UUID", none, given(torch, t4, visible("GPU-0123")), id, "none was available: the framework did not find the Tesla T4."},
		{"libraries", noKernel("CudnnRNN", "CPU"), given(t4, logs("W dso_loader.cc:64] Could not load dynamic library 'libcudnn.so.8'")), id, "libcudnn.so.8"},
		{"XLA_GPU is no GPU", noKernel("Custom", "CPU, XLA_CPU, XLA_GPU"), given(t4, build("tensorflow", "10.1", "CPU:0", "XLA_GPU:0")), id, "did not find"},
		{"placement", placed + " ].", nil, id, "no CUDA or ROCm device"},
		{"JAX with its plugin", "RuntimeError: Backend 'cuda' failed to initialize: FAILED_PRECONDITION: No visible GPU devices.", nil, id, "no CUDA or ROCm device"},
		{"JAX", "RuntimeError: Unknown backend: 'gpu' requested, but no platforms that are instances of gpu are present.", nil, id, "no CUDA or ROCm device"},
		{
			"only another framework has the GPU", noKernel("CudnnRNN", "CPU"),
			given(t4, build("torch", "12.1", "CPU:0", "GPU:0"), build("tensorflow", "", "CPU:0"), inTF), id, "none was available: tensorflow 2.1.0 is a CPU-only build.",
		},
		{"a missing dtype", noKernel("CudnnRNN", "CPU, GPU"), given(t4), "", ""},
		{"a device number that is too high", placed + ", " + task + "/device:GPU:0 ].", given(t4), "", ""},
		{
			"an extension built for the CPU", "NotImplementedError: Could not run 'torchvision::nms' with arguments from the 'CUDA' backend.",
			given(t4, build("torch", "12.1", "CPU:0", "GPU:0")), "", "",
		},
		{"only the log misses a GPU", "KeyError: 'label'", given(logs("failed call to cuInit: CUDA_ERROR_NO_DEVICE")), "", ""},
	})
}

func TestDriverTooOld(t *testing.T) {
	const id, insufficient = "old-driver", "InternalError: cudaGetDevice() failed. Status: CUDA driver version is insufficient for CUDA runtime version"
	const assert = "RuntimeError: CUDA error: device-side assert triggered"
	old := driver("470.82.01")
	check(t, []example{
		{"CUDA says so", insufficient, given(old), id, "470.82.01"},
		{"torch says so", "RuntimeError: The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver", given(old), id, "too old"},
		{"the versions say so", "RuntimeError: CUDA unknown error", given(old, build("torch", "12.1")), id, "needs driver 525"},
		{
			"another framework's CUDA is old enough", "RuntimeError: CUDA unknown error",
			given(old, build("tensorflow", "11.2", "GPU:0"), build("torch", "12.1"), in("torch/cuda/__init__.py")), id, "torch was built for CUDA 12.1",
		},
		{"no driver at all", insufficient, nil, "", ""},
		{"a newer minor release", assert, given(old, build("torch", "11.8")), "", ""},
		{"a compatibility package", assert, given(old, build("torch", "12.1", "GPU:0")), "", ""},
		{"not about CUDA", "KeyError: 'label'", given(old, build("torch", "12.1")), "", ""},
	})
}

func TestUnsupportedGPU(t *testing.T) {
	const id, other = "unsupported-gpu", "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`"
	builtFor := func(targets string) fact {
		return framework(schemas.Framework{Name: "torch", Version: "2.1.0", BuiltFor: strings.Fields(targets)})
	}
	check(t, []example{
		{"CUDA says so", "RuntimeError: CUDA error: no kernel image is available for execution on the device", given(t4), id, "no kernel image"},
		{"a new card", other, given(card("RTX 5090", "12.0"), builtFor("sm_80 sm_90a sm_100")), id, "the RTX 5090 has compute capability 12.0"},
		{"an old card", other, given(card("Tesla K80", "3.7"), builtFor("sm_50 compute_90")), id, "was built for sm_50 compute_90"},
		{"a later minor", other, given(card("L4", "8.9"), builtFor("sm_86")), "", ""},
		{"PTX", other, given(card("H100", "9.0"), builtFor("sm_70 compute_80")), "", ""},
		{"an old card for the screen", other, given(card("GT 710", "3.5"), t4, builtFor("sm_75")), "", ""},
		{"capability unknown", other, given(card("Tesla K80", ""), builtFor("sm_75")), "", ""},
		{"not about CUDA", "KeyError: 'label'", given(card("Tesla K80", "3.7"), builtFor("sm_75")), "", ""},
	})
}

func TestLibraryMismatch(t *testing.T) {
	const id, failure = "cuda-mismatch", "UnimplementedError: Graph execution error:\n\nDNN library is not found."
	tf := framework(schemas.Framework{Name: "tensorflow", BuiltCUDA: "11.8", BuiltCuDNN: "8.6"})
	loaded := func(name, version string) fact {
		return func(f *Facts) {
			f.Fingerprint.Libraries = append(f.Fingerprint.Libraries, schemas.Library{Name: name, Version: version, Path: "/opt/" + name})
		}
	}
	check(t, []example{
		{"the log says so", failure, given(logs("E cuda_dnn.cc:417] Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.6.0.")), id, "8.1.0"},
		{"older cuDNN", failure, given(tf, loaded("cudnn", "8.1.0")), id, "built against cuDNN 8.6, but 8.1.0 was loaded from /opt/cudnn"},
		{"another CUDA", failure, given(tf, loaded("cuda", "12.1")), id, "built against CUDA 11.8"},
		{"newer cuDNN, older CUDA of the same major", failure, given(tf, loaded("cudnn", "8.9.2"), loaded("cuda", "11.2")), "", ""},
		{"minor unknown", failure, given(tf, loaded("cudnn", "8")), "", ""},
		{"another framework's copy", failure, given(tf, loaded("cuda", "12.1"), loaded("cuda", "11.8")), "", ""},
		{"memory explains it", "RuntimeError: CUDA out of memory.", given(tf, loaded("cudnn", "8.1.0")), "out-of-memory", ""},
		{"not about CUDA", "KeyError: 'label'", given(tf, loaded("cudnn", "8.1.0")), "", ""},
	})
}
