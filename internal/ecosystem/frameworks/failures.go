package frameworks

import (
	"regexp"
	"slices"
	"strings"
)

// This file has the exception types and messages with which Python and its libraries report particular failures.

// statusTypes are the exceptions that say only that a process has failed.
var statusTypes = []string{
	"SystemExit", "CalledProcessError", "ChildFailedError", "ProcessExitedException", "BrokenProcessPool", "TerminatedWorkerError",
	"WorkerLostError", "UnexpectedExit",
}

var deadWorker = regexp.MustCompile(`^DataLoader worker \(pid.*\) (is killed|exited unexpectedly)`)

// ReportsStatus reports whether an exception only says that a process failed, without the cause.
func ReportsStatus(exception, message string) bool {
	return slices.Contains(statusTypes, exception) || exception == "RuntimeError" && deadWorker.MatchString(message)
}

// EndsProgram reports whether an exception only exits the program, so that the real failure is the exception that was being handled.
func EndsProgram(exception string) bool {
	return slices.Contains([]string{"SystemExit", "ConftestImportFailure"}, exception)
}

// wrapperTypes are the exceptions that wrap any underlying error.
var wrapperTypes = []string{
	"URLError", "ConnectionError", "MaxRetryError", "RetryError", "ExceptionGroup", "BaseExceptionGroup", "InstantiationException",
	"ProcessRaisedException",
}

// IsWrapper reports whether an exception's type is a generic wrapper, so that only its cause or its message shows what went wrong.
func IsWrapper(exception string) bool { return slices.Contains(wrapperTypes, exception) }

// RunsTests reports whether a file below site-packages is a part of the test runner.
func RunsTests(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	return slices.Contains([]string{"_pytest", "pluggy", "xdist"}, top)
}

var (
	// LauncherLine matches the lines that make, shells and torchrun print for any failed command.
	LauncherLine = regexp.MustCompile(`^g?make(\[\d+\])?: |^error: Recipe |^ERROR conda\.|^srun: error: |torch[./]distributed[./](elastic|run)`)
	// NeedsGPU matches a framework's error for a missing GPU.
	NeedsGPU = regexp.MustCompile(`No OpKernel was registered to support Op '(Cudnn|Nccl)|` +
		`(?s:No OpKernel was registered.*Registered devices: \[[^\]]*\].*Registered kernels:\s+device='GPU')|` +
		`(?s:(Cannot assign a device|Could not satisfy (explicit )?device specification).*(?i:gpu):\d)|(?i:gpu):\d.* unknown device|` +
		`not compiled with CUDA enabled|Found no NVIDIA driver|No (CUDA|HIP) GPUs are available|no CUDA-capable device|` +
		`deserialize object on a CUDA device|with arguments from the 'CUDA' backend|Cannot (access accelerator device|initialize CUDA)|` +
		`Unknown backend:? '?(gpu|cuda)|Unable to initialize backend '(cuda|rocm|tpu)'|` +
		`Backend '(cuda|rocm|tpu)' failed to initialize|not linked with support for mps devices|CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice`)
	// RefusesCuDNN matches a framework's error for a cuDNN version that is incompatible with its build.
	RefusesCuDNN = regexp.MustCompile(`Loaded runtime CuDNN library|cuDNN version incompatibility|CUDNN_STATUS_(SUBLIBRARY_)?VERSION_MISMATCH`)
	// MissingLibrary matches the dynamic loader's error for a missing native library, and captures the library's name.
	MissingLibrary = regexp.MustCompile(`([\w.+-]+): cannot open shared object file`)
)

// EnvironmentManagers are the programs whose `run` starts a command in an environment of their own.
var EnvironmentManagers = []string{"uv", "poetry", "pdm", "hatch", "pipenv", "pixi", "conda", "mamba", "micromamba"}
