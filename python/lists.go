package python

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// SharedLists is reprobox/lists.json, which the Python package reads too. Its patterns must mean
// the same to Go's regexp and to Python's re.
type SharedLists struct {
	// A bundle may record an environment variable whose name is allowed, or is the locale's or a
	// launcher's, and is neither denied nor secret.
	AllowedVariable  *regexp.Regexp `json:"allowed_variable"`
	LocaleVariable   *regexp.Regexp `json:"locale_variable"`
	LauncherVariable *regexp.Regexp `json:"launcher_variable"`
	DeniedVariable   *regexp.Regexp `json:"denied_variable"`
	SecretVariable   *regexp.Regexp `json:"secret_variable"`
	// RunMagics are run by a replay and by an export. Both skip every other.
	RunMagics []string `json:"run_magics"`
	// CosmeticMagics only show something, or set up the notebook's front end.
	CosmeticMagics []string `json:"cosmetic_magics"`
	// KernelMagics are the cosmetic ones that are run where a bundle has its kernel.
	KernelMagics []string `json:"kernel_magics"`
	// InstallerMagics, and shell commands that match InstallCommand, would change the environment.
	InstallerMagics []string       `json:"installer_magics"`
	InstallCommand  *regexp.Regexp `json:"install_command"`
	// OwnLine matches a cell's line that only loads or calls reprobox, or has no code.
	OwnLine *regexp.Regexp `json:"own_line"`
	// A file whose name has one of ConfigEndings is part of the code, up to ConfigBytes, unless the name matches CredentialFile.
	ConfigEndings  []string       `json:"config_endings"`
	ConfigBytes    int64          `json:"config_bytes"`
	CredentialFile *regexp.Regexp `json:"credential_file"`
	// Machinery is the modules that run a cell, whose frames a failure leaves out. Each is the start
	// of a module's dotted name with a dot appended, where a package's own file is its __init__.
	Machinery []string `json:"machinery"`
	// TimedFiles are the file names that IPython gives every body of %time and %%time.
	TimedFiles []string `json:"timed_files"`
}

// IsConfig reports whether a file is named like a configuration file.
func (l SharedLists) IsConfig(name string) bool {
	return slices.Contains(l.ConfigEndings, strings.ToLower(path.Ext(name)))
}

// NeedsKernel reports whether a magic is run by IPython where a bundle has its kernel, and else skipped. _shell.py decides alike.
func (l SharedLists) NeedsKernel(name, line string) bool {
	if slices.Contains(l.KernelMagics, name) {
		return !strings.Contains(line, "reprobox") && !strings.Contains(line, "google.colab")
	}
	return !slices.Contains(slices.Concat(l.RunMagics, l.CosmeticMagics, l.InstallerMagics), name)
}

// Lists returns the lists that both languages need.
func Lists() SharedLists { return lists() }

var lists = sync.OnceValue(func() (lists SharedLists) {
	data, err := Files.ReadFile("reprobox/lists.json")
	if err == nil {
		err = json.Unmarshal(data, &lists)
	}
	if err != nil {
		panic(err)
	}
	return lists
})
