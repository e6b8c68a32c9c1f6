package trial

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// Code is what a trial runs, and the failure that the run is compared with. Code that is not the bundle's own is derived from it by
// edits and deletions, so it has the bundle's files and is trusted only as far as the bundle is.
type Code struct {
	// Description.Files lists the bundle's files that the run gets.
	schemas.Description
	Cells []schemas.Cell
	// Modules holds, by path, the content of each file that is new or differs from the bundle's.
	Modules map[string][]byte `json:",omitempty"`
	// Reported replaces Failure for code taken from a report's text, until a run has matched the report.
	Reported *Reported `json:",omitempty"`
}

// CodeOf returns a bundle's own code.
func CodeOf(b *schemas.Inspection) *Code {
	code, stderr := &Code{Description: b.Description, Cells: b.Cells}, ""
	for _, log := range b.Logs {
		if log.Name == "stderr.log" || log.Name == "native-stderr.log" {
			stderr = log.Text
		}
	}
	code.Failure = journal.UnwrapStored(code.Failure, stderr)
	return code
}

// Seed returns the hash seed to use when PYTHONHASHSEED is not set.
func (c *Code) Seed() int { return cmp.Or(max(c.HashSeed, 0), schemas.DefaultHashSeed) }

// HasNote reports whether capture recorded a note of the given kind.
func (c *Code) HasNote(kind string) bool {
	return slices.ContainsFunc(c.Notes, func(note schemas.Note) bool { return note.Kind == kind })
}

// Diagnosed reports whether capture made the given diagnosis.
func (c *Code) Diagnosed(id string) bool {
	return slices.ContainsFunc(c.Diagnosis, func(d schemas.Diagnosis) bool { return d.ID == id })
}

// MayNeedGPU reports whether the reporter's code used a GPU, or may have crashed while it was initializing one.
func (c *Code) MayNeedGPU() bool {
	f := c.Fingerprint
	if host.UsedGPU(f) {
		return true
	}
	visible, chosen := c.Environment["CUDA_VISIBLE_DEVICES"]
	hidden := chosen && (visible == "" || visible == "-1")
	if c.Failure.Kind != schemas.Death || len(f.Devices) == 0 || hidden {
		return false
	}
	return host.LoadedStack(f) != cuda.Stack{} || slices.ContainsFunc(f.Frameworks, func(framework schemas.Framework) bool {
		return framework.Devices == nil && c.canUse(framework)
	})
}

// canUse reports whether a framework is built for a kind of accelerator that the reporter's machine has, or has a plugin.
func (c *Code) canUse(framework schemas.Framework) bool {
	has := func(vendor string) bool { return len(cuda.Cards(c.Fingerprint, vendor)) > 0 }
	known, installed := frameworks.AcceleratedOf(framework.Name), c.Names()
	extra, _ := known.ExtraAmong(installed)
	switch details := framework.Details; {
	case extra.Plugin != "" || known.PluginsAmong(installed) != nil:
		return true
	case details["hip"] != "" || details["rocm_build"] == "True":
		return has("amd")
	case details["mps_built"] == "True":
		return slices.ContainsFunc(c.Cells, func(cell schemas.Cell) bool { return strings.Contains(cell.Code, "mps") })
	}
	return framework.CUDABuild != nil && *framework.CUDABuild && has("nvidia")
}

// Package finds one of the reporter's packages by its name, or by an import name, which people also type. It returns nil if there is none.
func (c *Code) Package(typed string) *schemas.Package {
	name := pep508.Normalize(typed)
	if cuda.IsLibrary(name) { // some packages have modules of these names
		return nil
	}
	tests := []func(schemas.Package) bool{
		func(p schemas.Package) bool { return p.Use != "" && p.Name == name },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, typed) },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, strings.ToLower(typed)) },
		func(p schemas.Package) bool { return p.Name == name },
	}
	for _, test := range tests {
		if at := slices.IndexFunc(c.Packages, test); at >= 0 {
			return &c.Packages[at]
		}
	}
	return nil
}

// Names returns the names of the reporter's packages.
func (c *Code) Names() (names []string) {
	for _, p := range c.Packages {
		names = append(names, p.Name)
	}
	return names
}

// Seconds returns the recorded time that the cells took on the reporter's machine.
func (c *Code) Seconds() float64 {
	var seconds float64
	for _, cell := range c.Cells {
		seconds += cell.Seconds
	}
	return seconds
}

// Loaded returns the packages that were loaded in the reporter's process, although nothing that the code imports requires them.
func (c *Code) Loaded() (names []string) {
	for _, p := range c.Packages {
		if p.Use == schemas.Loaded {
			names = append(names, p.Name)
		}
	}
	return names
}

// IsUsers reports whether a frame is in a cell or a local module, rather than in a library.
func IsUsers(frame schemas.Frame) bool { return frame.Cell != 0 || frame.Local }

// DownloadHosts returns the hosts of the reporter's downloads, including the targets of redirects.
func (c *Code) DownloadHosts() (hosts []string) {
	for _, download := range c.Downloads {
		if address, err := url.Parse(download.URL); err == nil {
			hosts = append(append(hosts, address.Host), download.Via...)
		}
	}
	// The hosts are suggested as flags, so this untrusted text must be a host name and nothing more.
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return !hostName.MatchString(host) })
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}
