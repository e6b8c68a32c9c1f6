package schemas

import "strings"

// Fingerprint describes a machine and a process on it. It holds no host name, user name,
// serial number or device UUID.
type Fingerprint struct {
	OS          OS     `json:"os"`
	CPU         CPU    `json:"cpu"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
	Python      Python `json:"python"`
	// Devices are the accelerators that the probes found. If it is empty, check Probes: a probe may have failed.
	Devices []Device `json:"devices"`
	Driver  Driver   `json:"driver"`
	// Libraries are the CUDA, cuDNN and other compute libraries that the process had loaded.
	Libraries []Library `json:"libraries,omitempty"`
	// Frameworks hold what each was built against, and the devices that it saw.
	Frameworks []Framework `json:"frameworks,omitempty"`
	// GPUUse says what in the process used an accelerator. It is empty on a machine with none, and in older bundles.
	GPUUse string `json:"gpu_use,omitempty" mask:"safe"`
	// Tools are the versions of the compilers and build tools on PATH.
	Tools map[string]string `json:"tools,omitempty"`
	// Container names the container runtime, if there is one.
	Container string  `json:"container,omitempty"`
	Image     *Image  `json:"image,omitempty"`
	Probes    []Probe `json:"probes"`
}

// The values of GPUUse. A library is any library other than the Frameworks, such as XGBoost or CuPy.
const (
	GPUUnused      = "none"
	GPUByFramework = "framework"
	GPUByLibrary   = "library"
)

// OS is the operating system.
type OS struct {
	// Family is linux, darwin or windows.
	Family string `json:"family" mask:"safe"`
	Arch   string `json:"arch" mask:"safe"`
	Name   string `json:"name,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	Libc   string `json:"libc,omitempty"`
	WSL    bool   `json:"wsl,omitempty"`
	// Rosetta is set if Python is an Intel build on Apple silicon.
	Rosetta bool `json:"rosetta,omitempty"`
}

// CPU is the processor.
type CPU struct {
	Model  string   `json:"model,omitempty"`
	Vendor string   `json:"vendor,omitempty"`
	Cores  int      `json:"cores,omitempty"`
	Flags  []string `json:"flags,omitempty" mask:"safe"`
}

// Python is the interpreter.
type Python struct {
	Version        string `json:"version" mask:"safe"`
	Implementation string `json:"implementation,omitempty" mask:"safe"`
	// Build is sys.version, with the compiler.
	Build   string `json:"build,omitempty"`
	Machine string `json:"machine,omitempty" mask:"safe"`
	Bits    int    `json:"bits,omitempty"`
	// Encoding is the one that open() takes by default.
	Encoding string `json:"encoding,omitempty" mask:"safe"`
}

// IsFreeThreaded reports whether the interpreter is built without the GIL.
func (p Python) IsFreeThreaded() bool { return strings.Contains(p.Build, "free-threading build") }

// Device is an accelerator.
type Device struct {
	Vendor string `json:"vendor" jsonschema:"enum=nvidia,enum=amd,enum=apple,enum=google"`
	Name   string `json:"name"`
	// Capability is a compute capability (8.6), a gfx target or a Metal family.
	Capability  string `json:"capability,omitempty"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
}

// Driver holds the GPU drivers' versions.
type Driver struct {
	NVIDIA string `json:"nvidia,omitempty"`
	// CUDA is the newest CUDA that the NVIDIA driver supports.
	CUDA string `json:"cuda,omitempty"`
	AMD  string `json:"amd,omitempty"`
}

// Library is a native library in the process.
type Library struct {
	// Name is cuda (the runtime), cudnn, cublas, nccl and so on.
	Name    string `json:"name" mask:"safe"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path"`
}

// Framework is what a loaded framework reports about itself.
type Framework struct {
	Name       string `json:"name" mask:"safe"`
	Version    string `json:"version"`
	CUDABuild  *bool  `json:"cuda_build,omitempty"`
	BuiltCUDA  string `json:"built_cuda,omitempty"`
	BuiltCuDNN string `json:"built_cudnn,omitempty"`
	// BuiltFor lists the GPU architectures that the build has code for, such as sm_80 or compute_90.
	BuiltFor []string `json:"built_for,omitempty"`
	// Devices is absent unless the user's code had made the framework look for them.
	Devices []string          `json:"devices,omitempty"`
	Details map[string]string `json:"details,omitempty"`
}

// Image is the container image that a process ran in.
type Image struct {
	Service string `json:"service" jsonschema:"enum=colab,enum=kaggle,enum=nvidia,enum=container"`
	Version string `json:"version,omitempty"`
	Built   string `json:"built,omitempty"`
	// Ref is the image's registry reference. Digest is what Ref resolved to, if reprobox pulled the image.
	Ref    string `json:"ref,omitempty"`
	Digest string `json:"digest,omitempty" mask:"safe"`
}

// ContainerImage is the Service of an image that is known only by its Ref.
const ContainerImage = "container"

// Probe is the outcome of one query about the machine.
type Probe struct {
	Name   string `json:"name" mask:"safe"`
	Status string `json:"status" jsonschema:"enum=ok,enum=absent,enum=failed"`
	Detail string `json:"detail,omitempty"`
}

// The statuses of a Probe. Only ProbeAbsent means that the thing is not there.
const (
	ProbeOK     = "ok"
	ProbeAbsent = "absent"
	ProbeFailed = "failed"
)
