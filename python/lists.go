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
	// A bundle may record an environment variable whose name matches AllowedVariable, LocaleVariable or
	// LauncherVariable, and matches neither DeniedVariable nor SecretVariable.
	AllowedVariable  *regexp.Regexp `json:"allowed_variable"`
	LocaleVariable   *regexp.Regexp `json:"locale_variable"`
	LauncherVariable *regexp.Regexp `json:"launcher_variable"`
	DeniedVariable   *regexp.Regexp `json:"denied_variable"`
	SecretVariable   *regexp.Regexp `json:"secret_variable"`
	// RunMagics are run by a replay and by an export. Both skip all other magics.
	RunMagics []string `json:"run_magics"`
	// CosmeticMagics only display something, or set up the notebook's front end.
	CosmeticMagics []string `json:"cosmetic_magics"`
	// KernelMagics are the cosmetic magics that still run when a bundle is replayed in an IPython kernel.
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
	// Machinery lists the modules that run a cell, whose frames are left out of a failure. Each entry is a prefix of
	// a module's dotted name plus a trailing dot. A package's own file counts as the module PACKAGE.__init__.
	Machinery []string `json:"machinery"`
	// TimedFiles are the file names that IPython gives every body of %time and %%time.
	TimedFiles []string `json:"timed_files"`
}

// IsConfig reports whether a file is named like a configuration file.
func (l SharedLists) IsConfig(name string) bool {
	return slices.Contains(l.ConfigEndings, strings.ToLower(path.Ext(name)))
}

// NeedsKernel reports whether a magic runs only in an IPython kernel, and is skipped without one.
// _running/_shell.py applies the same rule.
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
