package replay

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/privacy/redact"
)

// inherited is what a process needs of this machine in order to start and find its libraries.
var inherited = regexp.MustCompile(`(?i)^(PATH|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|` +
	`SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|PROCESSOR_\w+|NUMBER_OF_PROCESSORS)$`)

// libraryFolders name the variables that say where this machine's compute libraries are.
var libraryFolders = regexp.MustCompile(`^(LD_LIBRARY_PATH|(CUDA|CUDNN|ROCM|HIP)_(HOME|PATH|ROOT|DIR))$`)

// variables returns a run's environment: the reporter's settings, this machine's paths and
// devices, and nothing else of the replayer's.
func (r *replayer) variables(space *workspace, python string) []string {
	vars := map[string]string{}
	for name, value := range envvars.Map(os.Environ()) {
		if inherited.MatchString(name) || envvars.Allowed(name) && envvars.OfMachine(name, value) {
			vars[canonical(name)] = value
		}
	}
	// A bundle's list is a stranger's, so it passes the allow-list again.
	for name, value := range r.Environment {
		if envvars.Allowed(name) && !envvars.OfMachine(name, value) && !strings.ContainsRune(value, 0) {
			vars[name] = value
		}
	}
	for name, value := range r.MaskedEnvironment {
		if envvars.Secret(name) && plainWord.MatchString(name) && plainWord.MatchString(value) {
			vars[name] = value
		}
	}
	home, temporary := space.place(redact.Home), space.place("/tmp")
	maps.Copy(vars, map[string]string{
		"HOME": home, "USERPROFILE": home, "USER": "user", "LOGNAME": "user", "TMPDIR": temporary, "TEMP": temporary, "TMP": temporary,
		"PATH":       filepath.Dir(python) + string(os.PathListSeparator) + vars["PATH"],
		"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8:backslashreplace",
	})
	if r.options.Here {
		vars["PYTHONUSERBASE"] = r.python.UserBase
		if r.python.UserSite == "" {
			vars["PYTHONNOUSERSITE"] = "1"
		}
		var folders []string
		for _, folder := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
			absolute, _ := filepath.Abs(folder) // the run has another working folder
			folders = append(folders, absolute)
		}
		vars["PYTHONPATH"] = strings.Join(folders, string(os.PathListSeparator))
	}
	if r.options.Device == "cpu" {
		maps.Copy(vars, map[string]string{"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"})
	}
	// Environments are hard links that others share, and bytecode from a run is not to be trusted.
	vars["PYTHONDONTWRITEBYTECODE"] = "1"
	maps.DeleteFunc(vars, func(name, _ string) bool { return slices.Contains(r.options.Unset, name) })
	maps.Copy(vars, envvars.Map(r.options.Env))
	return envvars.List(vars)
}

var plainWord = regexp.MustCompile(`^[\w-]+$`)

// canonical spells Windows' Path as everyone else does.
func canonical(name string) string {
	if strings.EqualFold(name, "PATH") {
		return "PATH"
	}
	return name
}
