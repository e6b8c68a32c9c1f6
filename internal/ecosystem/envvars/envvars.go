// Package envvars decides which environment variables go into a bundle and into a replay.
// The patterns are in python/reprobox/lists.json, which the journal reads too.
package envvars

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/python"
)

var (
	wellFormed   = regexp.MustCompile(`^\w+$`)
	pathName     = regexp.MustCompile(`_(PATH|PATHS|DIR|HOME|ROOT|FILE|LIBRARY|LIB)$`)
	hardwareName = regexp.MustCompile(`_VISIBLE_DEVICES$|^(OPENBLAS_CORETYPE|CUDA_DEVICE_ORDER|CUDA_MPS_\w+|HSA_OVERRIDE_GFX_VERSION\w*|` +
		`TORCH_CUDA_ARCH_LIST|PYTORCH_ROCM_ARCH|CUDAHOSTCXX|(CUDA|CUDA_DRIVER|CUDNN|CUBLAS|NCCL|ROCM)_VERSION)$`)
	networkName = regexp.MustCompile(`^(GLOO|NCCL)_SOCKET_(IFNAME|FAMILY)$|^NCCL_(NET(_\w+)?|IB_(HCA|GID_INDEX)|TOPO_\w+)$`)
	pathValue   = regexp.MustCompile(`(^|[=:;,\s])(/[^/]|~|\.\.?/|[A-Za-z]:\\)`)
)

// Secret reports whether a variable's name suggests that its value is a secret.
func Secret(name string) bool { return python.Lists().SecretVariable.MatchString(name) }

// Allowed reports whether a variable may be recorded in a bundle.
func Allowed(name string) bool {
	lists := python.Lists()
	listed := lists.AllowedVariable.MatchString(name) || OfLocale(name) || OfLauncher(name)
	return wellFormed.MatchString(name) && listed && !lists.DeniedVariable.MatchString(name) && !Secret(name)
}

// OfLocale reports whether a variable chooses the locale or the encoding.
func OfLocale(name string) bool { return python.Lists().LocaleVariable.MatchString(name) }

// OfLauncher reports whether a variable is one that a launcher sets for a process of a distributed job, such as its rank.
func OfLauncher(name string) bool { return python.Lists().LauncherVariable.MatchString(name) }

var usualLocale = regexp.MustCompile(`(?i)^(C|en_US)\.UTF-?8$`)

// UsualLocale reports whether a variable only asks for what most machines have: English, in UTF-8.
func UsualLocale(name, value string) bool {
	return OfLocale(name) && (value == "" || usualLocale.MatchString(value))
}

// OfMachine reports whether an allowed variable describes the machine rather than the run: a path, its GPUs or its network.
// A replay takes these from the replaying machine.
func OfMachine(name, value string) bool {
	if name == XLAFlags {
		run, machine := SplitXLAFlags(value)
		return run == "" && machine != ""
	}
	return hardwareName.MatchString(name) || OfNetwork(name) || pathName.MatchString(name) || pathValue.MatchString(value)
}

// OfNetwork reports whether a variable chooses among a machine's network interfaces.
func OfNetwork(name string) bool { return networkName.MatchString(name) }

// XLAFlags is a variable that holds both run settings and machine settings.
const XLAFlags = "XLA_FLAGS"

// SplitXLAFlags separates the flags that configure the run from those that name folders on the machine.
func SplitXLAFlags(value string) (run, machine string) {
	for flag := range strings.FieldsSeq(value) {
		if pathValue.MatchString(flag) {
			machine += " " + flag
		} else {
			run += " " + flag
		}
	}
	return strings.TrimSpace(run), strings.TrimSpace(machine)
}

// Map turns NAME=value entries into a map.
func Map(environ []string) map[string]string {
	vars := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	return vars
}

// List turns a map into NAME=value entries.
func List(vars map[string]string) []string {
	entries := make([]string, 0, len(vars))
	for name, value := range vars {
		entries = append(entries, name+"="+value)
	}
	return entries
}
