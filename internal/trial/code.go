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

// Code is what a trial runs, and the failure that the run is compared with. Other code than the
// bundle's is made from it by editing and leaving out, so its files come from the bundle, and it is
// trusted as far as the bundle is.
type Code struct {
	// Description's Files are those of the bundle's files that the run has.
	schemas.Description
	Cells []schemas.Cell
	// Modules maps the paths of the files that differ from the bundle's, or that it lacks, to their content.
	Modules map[string][]byte `json:",omitempty"`
	// Reported takes the place of Failure for code from a report's text, until a run has agreed with it.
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
	code.Failure = journal.Deepen(code.Failure, stderr)
	return code
}

// Seed returns the hash seed of every run in which no variable sets one.
func (c *Code) Seed() int { return cmp.Or(max(c.HashSeed, 0), schemas.DefaultHashSeed) }

// HasNote reports whether capture left a note of a kind.
func (c *Code) HasNote(kind string) bool {
	return slices.ContainsFunc(c.Notes, func(note schemas.Note) bool { return note.Kind == kind })
}

// Diagnosed reports whether capture made a diagnosis.
func (c *Code) Diagnosed(id string) bool {
	return slices.ContainsFunc(c.Diagnosis, func(d schemas.Diagnosis) bool { return d.ID == id })
}

// MayNeedGPU reports whether the reporter's code used a GPU, or died where it could have been starting to.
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

// Package returns the reporter's package of a name or, as people also type it, of an import name. It returns nil if there is none.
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

// Names returns those of the reporter's packages.
func (c *Code) Names() (names []string) {
	for _, p := range c.Packages {
		names = append(names, p.Name)
	}
	return names
}

// Seconds is how long the cells took the reporter, as far as that was recorded.
func (c *Code) Seconds() float64 {
	var seconds float64
	for _, cell := range c.Cells {
		seconds += cell.Seconds
	}
	return seconds
}

// Loaded returns the packages that were in the reporter's process, though nothing that the code imports requires them.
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

// DownloadHosts returns the hosts that the reporter's downloads came from, or led on to.
func (c *Code) DownloadHosts() (hosts []string) {
	for _, download := range c.Downloads {
		if address, err := url.Parse(download.URL); err == nil {
			hosts = append(append(hosts, address.Host), download.Via...)
		}
	}
	// They are advised as flags, so a stranger's text must be a host and no more.
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return !hostName.MatchString(host) })
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}
