package pep508

import (
	"maps"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/schemas"
)

// Environment holds the values of the markers' variables, as far as they are known.
type Environment map[string]string

// kind says how a variable's values are compared. Of two operands, the greater kind decides.
type kind int

const (
	stringKind kind = iota
	versionKind
	extraKind
)

var variables = map[string]kind{
	"python_version":                 versionKind,
	"python_full_version":            versionKind,
	"implementation_version":         versionKind,
	"platform_release":               versionKind,
	"implementation_name":            stringKind,
	"platform_python_implementation": stringKind,
	"os_name":                        stringKind,
	"sys_platform":                   stringKind,
	"platform_system":                stringKind,
	"platform_machine":               stringKind,
	"platform_version":               stringKind,
	"extra":                          extraKind,
	// These two have values only in lock files.
	"extras":            stringKind,
	"dependency_groups": stringKind,
}

// legacyNames are the variable names of PEP 345 and of setuptools.
var legacyNames = map[string]string{
	"os.name":                        "os_name",
	"sys.platform":                   "sys_platform",
	"platform.version":               "platform_version",
	"platform.machine":               "platform_machine",
	"platform.python_implementation": "platform_python_implementation",
	"python_implementation":          "platform_python_implementation",
}

// systems is keyed by GOOS.
var systems = map[string]Environment{
	"linux":   {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"},
	"darwin":  {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"},
	"windows": {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"},
}

// EnvironmentOf returns the environment of a Python on a system: linux, darwin or windows.
// The kernel's release and version stay unknown.
func EnvironmentOf(python schemas.Python, system string) Environment {
	env := Environment{"python_full_version": python.Version, "implementation_name": python.Implementation, "platform_machine": python.Machine}
	maps.Copy(env, systems[system])
	if python.Version != "" {
		env["python_version"] = pep440.Series(python.Version, 2)
	}
	switch python.Implementation {
	case "cpython":
		env["platform_python_implementation"], env["implementation_version"] = "CPython", python.Version
	case "pypy":
		env["platform_python_implementation"] = "PyPy"
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}
