// Package trial holds the plain data that the core is built around. A trial runs a bundle's code with some changes: a Spec lists the
// changes, an Observation records what happened, and a Runner turns a Spec into a verdict. docs/architecture.md defines the terms.
package trial

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/schemas"
)

// Spec is a trial that has not run. The zero Spec is the bundle as it was captured, on this machine.
//
// Copies share their slices and maps, so a change replaces one and never writes into it.
type Spec struct {
	Environment Environment
	// Code is nil for the bundle's own.
	Code      *Code     `json:",omitempty"`
	Variables Variables `json:",omitzero"`
	Limits    Limits    `json:",omitzero"`
	// On is an --on address. It is empty for this machine.
	On string `json:",omitempty"`
	// Device is CPU to hide the GPUs, GPU to require one, or empty.
	Device string `json:",omitempty"`
	// Controlled means that the caller reproduces the failure on this machine, and compares this trial with that run. Differences from
	// the reporter's machine, or a check that passed there, are then no reason to doubt a pass.
	Controlled bool `json:",omitempty"`
	// AnyPlatform accepts a pass on a platform where the failure has not been seen, because the caller compares it with a failing run.
	AnyPlatform bool `json:",omitempty"`
	// Against is the reference that a value, a time or a peak of memory is compared with. It runs this spec's Code.
	Against *Spec `json:",omitempty"`
	// Point is the failure point as measured on this machine, or nil if it is not known.
	Point *schemas.Point `json:",omitempty"`
	// Margin stops a run once it is safely past the failure. Levels from 1 up are increasingly wide. Zero never stops it.
	Margin int `json:",omitempty"`
	// Tentative stops a long run that has no Point. The caller can then measure the failure point and ask again.
	Tentative bool `json:",omitempty"`
	// Tolerance replaces the symptom's own, unless it is zero.
	Tolerance float64 `json:",omitempty"`
	// Profile asks for the time spent in each function of the last cell, instead of the symptom's measurement.
	Profile bool `json:",omitempty"`
	// TestAlone leaves out all of pytest's tests but the one that failed.
	TestAlone bool `json:",omitempty"`
	// Deprecations collects deprecation warnings, even if the code hides them. The verdict of such a run is meaningless.
	Deprecations bool `json:",omitempty"`
	// Describe asks for the installed packages' modules and requirements.
	Describe bool `json:",omitempty"`
	// Tracing asks for suggestions. The runner fills in its paths.
	Tracing *schemas.Tracing `json:",omitempty"`
	// NoRepairs leaves the environment as it is, however the run fails.
	NoRepairs bool `json:",omitempty"`
}

// The devices.
const (
	CPU = "cpu"
	GPU = "gpu"
)

// Variables are the changes to the captured environment variables.
type Variables struct {
	// Set holds NAME=value entries.
	Set   []string `json:",omitempty"`
	Unset []string `json:",omitempty"`
	// FromUser means that Set has values that the user passed, and not only values that a search tries.
	FromUser bool `json:",omitempty"`
}

// Limits say what the code may reach and use. A zero amount means the default.
type Limits struct {
	NoSandbox, AllowNetwork bool
	// AllowPrivate lets the user's credentials be used to fetch what an untrusted bundle names.
	AllowPrivate bool `json:",omitempty"`
	// Trusted means that the bundle's signer is trusted, so a partial sandbox is enough and the user's credentials may be used.
	Trusted              bool
	Timeout              time.Duration
	MaxMemory, MaxOutput uint64
	// AllowDownload lists the hosts from which files may be fetched for the code. MaxDownload limits all runs together.
	AllowDownload []string `json:",omitempty"`
	MaxDownload   uint64   `json:",omitempty"`
}

var hostName = regexp.MustCompile(`^([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?$`)

// Key is equal for two specs if they ask for the same trial.
type Key [sha256.Size]byte

// Key returns the spec's key. It ignores the order of the changes, and the Point, which is measured again each time.
func (s Spec) Key() Key {
	s.Point = nil
	s.Environment.With = slices.SortedStableFunc(slices.Values(s.Environment.With), byName)
	encoded, _ := json.Marshal(s) // plain data always encodes
	return sha256.Sum256(encoded)
}

// With returns the spec with a change, which replaces any earlier change to the same package.
func (s Spec) With(change Change) Spec {
	s = s.Without(change.Name)
	s.Environment.With = append(s.Environment.With, change)
	return s
}

// Without returns the spec with no change to a package.
func (s Spec) Without(name string) Spec {
	s.Environment.With = slices.DeleteFunc(slices.Clone(s.Environment.With), func(c Change) bool { return c.Name == name })
	return s
}

// WithVariable returns the spec with an environment variable set.
func (s Spec) WithVariable(name, value string) Spec {
	s.Variables.Set = append(slices.Clone(s.Variables.Set), name+"="+value)
	return s
}

// WithoutVariable returns the spec with a captured environment variable left out.
func (s Spec) WithoutVariable(name string) Spec {
	s.Variables.Unset = append(slices.Clone(s.Variables.Unset), name)
	return s
}

// Validate returns the first mistake in a spec, in terms of the flags that it came from.
func (s Spec) Validate() error {
	if s.Device != "" && s.Device != CPU && s.Device != GPU {
		return fmt.Errorf("--device must be cpu or gpu, not %q", s.Device)
	}
	if s.Tolerance < 0 || math.IsNaN(s.Tolerance) || math.IsInf(s.Tolerance, 0) {
		return errors.New("--tolerance must be a fraction above zero, such as 0.01")
	}
	if _, err := target.Parse(s.On); err != nil {
		return err
	}
	if s.Environment.AsInstalled && len(s.Environment.With)+len(s.Environment.Pins) > 0 {
		return errors.New("--with cannot be used with --here, which installs nothing")
	}
	for _, entry := range s.Variables.Set {
		if name, _, ok := strings.Cut(entry, "="); !ok || name == "" {
			return fmt.Errorf("--env %s is not NAME=VALUE", entry)
		}
	}
	for _, host := range s.Limits.AllowDownload {
		if !hostName.MatchString(host) {
			return fmt.Errorf("--allow-download needs a host name in lower case, such as download.pytorch.org, not %q", host)
		}
	}
	return s.Environment.validate()
}
