package local

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// inherited matches the environment variables that a process needs from this machine in order to start and find its libraries.
var inherited = regexp.MustCompile(`(?i)^(PATH|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|` +
	`SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|PROCESSOR_\w+|NUMBER_OF_PROCESSORS)$`)

// variables returns a run's environment variables: the reporter's settings, this machine's paths and
// devices, and nothing else from the user's environment.
func variables(code *trial.Code, space *workspace, in *builder.Installation, policy sandbox.Policy) []string {
	vars := machineVariables(policy)
	if in.Container != nil {
		vars = imageVariables(in.Container, vars)
	}
	_, machineFlags := envvars.SplitXLAFlags(vars[envvars.XLAFlags])
	if slices.ContainsFunc(slices.Collect(maps.Keys(code.Environment)), envvars.OfLocale) {
		maps.DeleteFunc(vars, func(name, _ string) bool { return envvars.OfLocale(name) })
	}
	// Printing must not fail with an encoding error, unless the reporter's encoding may be the bug.
	if !hasUnusualLocale(code.Environment) {
		vars["PYTHONIOENCODING"] = "utf-8:backslashreplace"
	}
	// The bundle is untrusted, so its variables are checked against the allowlist again.
	for name, value := range code.Environment {
		if envvars.Allowed(name) && !envvars.OfMachine(name, value) && !strings.ContainsRune(value, 0) {
			vars[name] = value
		}
	}
	for name, value := range code.MaskedEnvironment {
		if envvars.Secret(name) && plainWord.MatchString(name) && plainWord.MatchString(value) {
			vars[name] = value
		}
	}
	addAcceleratorVariables(vars, machineFlags, space, in)
	home, temporary := space.place(redact.Home), space.temporary
	maps.Copy(vars, map[string]string{
		"HOME": home, "USERPROFILE": home, "USER": "user", "LOGNAME": "user", "TMPDIR": temporary, "TEMP": temporary, "TMP": temporary,
		"PATH":       filepath.Dir(in.Executable) + string(os.PathListSeparator) + vars["PATH"],
		"MPLBACKEND": "Agg",
	})
	maps.Copy(vars, space.windowsVariables())
	if in.Container != nil && in.Container.Programs != "" {
		vars["PATH"] = in.Container.Programs + ":" + vars["PATH"]
	}
	if space.hasShell() {
		vars["PATH"] = space.programs() + string(os.PathListSeparator) + vars["PATH"]
	}
	if vars["MASTER_PORT"] != "" { // the reporter's address names their machine, and is not recorded
		vars["MASTER_ADDR"] = "127.0.0.1"
	}
	maps.Copy(vars, in.Variables)
	return withSpecsVariables(vars, in.Spec, code)
}

// withSpecsVariables adds the variables that every run has, and those that the spec asks for.
func withSpecsVariables(vars map[string]string, spec trial.Spec, code *trial.Code) []string {
	if spec.Device == trial.CPU {
		maps.Copy(vars, map[string]string{"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"})
	}
	// Environments share files through hard links, and bytecode that a run writes cannot be trusted.
	vars["PYTHONDONTWRITEBYTECODE"] = "1"
	maps.DeleteFunc(vars, func(name, _ string) bool { return slices.Contains(spec.Variables.Unset, name) })
	maps.Copy(vars, envvars.Map(spec.Variables.Set))
	if vars["PYTHONHASHSEED"] == "" {
		vars["PYTHONHASHSEED"] = strconv.Itoa(code.Seed())
	}
	return envvars.List(vars)
}

// machineVariables returns the user's environment variables that describe this machine.
func machineVariables(policy sandbox.Policy) map[string]string {
	vars := map[string]string{}
	for name, value := range envvars.Map(os.Environ()) {
		switch {
		case name == envvars.XLAFlags:
			_, vars[name] = envvars.SplitXLAFlags(value)
		case envvars.OfNetwork(name) && policy.OwnLoopback(): // the run has none of those interfaces
		case inherited.MatchString(name), ofAccelerators.MatchString(name) && !envvars.Secret(name), envvars.Allowed(name) && envvars.OfMachine(name, value):
			vars[canonical(name)] = value
		}
	}
	if _, set := vars["TPU_SKIP_MDS_QUERY"]; !set && policy.Mechanism.Name != sandbox.None && !policy.Network {
		vars["TPU_SKIP_MDS_QUERY"] = "1" // libtpu would ask the cloud's metadata server forever
	}
	return vars
}

// imageVariables returns an image's own variables, plus this machine's driver and choice of devices.
// This machine's paths mean nothing inside the image.
func imageVariables(container *builder.Container, machine map[string]string) map[string]string {
	vars := container.Variables()
	for name, value := range machine {
		if ofDevices.MatchString(name) && !strings.HasPrefix(value, "/") {
			vars[name] = value
		}
	}
	vars["PATH"] += ":" + sandbox.DriverPrograms
	vars["LD_LIBRARY_PATH"] = strings.TrimSuffix(sandbox.DriverLibraries+":"+vars["LD_LIBRARY_PATH"], ":")
	return vars
}

func hasUnusualLocale(vars map[string]string) bool {
	for name, value := range vars {
		if envvars.OfLocale(name) && !envvars.UsualLocale(name, value) {
			return true
		}
	}
	return false
}

var plainWord = regexp.MustCompile(`^[\w-]+$`)

// canonical turns Windows' Path into PATH.
func canonical(name string) string {
	if strings.EqualFold(name, "PATH") {
		return "PATH"
	}
	return name
}
