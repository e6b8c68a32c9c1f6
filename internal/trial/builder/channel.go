package builder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Channel relates one bundle's packages to those of the user's conda channels. It is safe for concurrent use.
type Channel struct {
	conda *pyenv.Conda
	code  *trial.Code
	// captured has the reporter's conda packages by name. providers maps each distribution to the conda package that provided it.
	captured  map[string]schemas.CondaPackage
	providers map[string]string

	mutex sync.Mutex
	files map[string][]pyindex.File
}

// NewChannel returns a bundle's Channel. If the bundle is not from conda, each used package whose
// release is in the channels is taken from there.
func NewChannel(ctx context.Context, maker *pyenv.Conda, code *trial.Code) (*Channel, error) {
	c := &Channel{conda: maker, code: code, captured: map[string]schemas.CondaPackage{}, providers: map[string]string{}}
	for _, p := range code.Conda {
		if !conda.IsSafeSpec(p.Name, p.Version, p.Build) {
			continue
		}
		c.captured[p.Name] = p
		for _, name := range p.Provides {
			if pep508.Pinnable(name, "0") {
				c.providers[name] = p.Name
			}
		}
	}
	if len(code.Conda) > 0 {
		return c, c.remapMissing(ctx)
	}
	for _, p := range code.Packages {
		if p.Use != "" && fromIndex(p) && p.Origin == nil && pep508.Pinnable(p.Name, p.Version) {
			c.providers[p.Name] = frameworks.ToConda(p.Name)
		}
	}
	files, err := c.Files(ctx)
	for _, p := range code.Packages {
		if position(pyindex.Group(p.Name, files[p.Name]), p.Version) < 0 {
			delete(c.providers, p.Name)
			delete(files, p.Name)
		}
	}
	return c, err
}

// remapMissing maps a distribution to the conda package of the same name, if the channels do not have the one that held its
// files. Anaconda's numpy is empty, and needs a numpy-base that conda-forge does not have.
func (c *Channel) remapMissing(ctx context.Context) error {
	var split []string
	for _, p := range c.code.Packages {
		provider := c.providers[p.Name]
		if _, hasOwn := c.captured[frameworks.ToConda(p.Name)]; p.Use != "" && hasOwn && provider != "" && provider != frameworks.ToConda(p.Name) {
			split = append(split, p.Name)
		}
	}
	for _, name := range split {
		_, err := c.conda.Solve(ctx, []string{c.providers[name]}, nil)
		if conflict, isConflict := errors.AsType[conda.Conflict](err); isConflict && slices.Contains(groups(missingName, string(conflict)), c.providers[name]) {
			own := c.captured[frameworks.ToConda(name)]
			own.Provides = append(slices.Clone(own.Provides), name)
			c.captured[own.Name], c.providers[name] = own, own.Name
		} else if err != nil && !isConflict {
			return err
		}
	}
	return nil
}

// Files lists the builds of Python and of each distribution that conda provides, as if they were wheels on an index.
func (c *Channel) Files(ctx context.Context) (map[string][]pyindex.File, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.files != nil {
		return c.files, nil
	}
	wanted := map[string][]string{frameworks.Python: {frameworks.Python}}
	for _, p := range c.code.Packages {
		if provider := c.providers[p.Name]; provider != "" && (p.Use != "" || frameworks.Of(p.Name).Former != nil) {
			wanted[provider] = append(wanted[provider], p.Name)
		}
	}
	records, err := c.conda.Search(ctx, slices.Sorted(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	c.files = map[string][]pyindex.File{}
	for _, record := range records {
		for _, name := range wanted[record.Name] {
			c.files[name] = append(c.files[name], asWheel(name, record))
		}
	}
	return c.files, nil
}

var (
	builtFor     = regexp.MustCompile(`^python(?:_abi |\s>=)3\.(\d+)(?:\.\*|[\w.]*,<3\.\d+\.0a0)`)
	pythonBounds = regexp.MustCompile(`^python ([<>][^ |]+)`)
)

func asWheel(name string, record conda.Record) pyindex.File {
	file, tag := pyindex.File{Size: record.Size}, "py3"
	for _, each := range record.Depends {
		if parts := builtFor.FindStringSubmatch(each); parts != nil {
			tag = "cp3" + parts[1]
		} else if parts := pythonBounds.FindStringSubmatch(each); parts != nil {
			file.Python = parts[1]
		} else if strings.HasPrefix(each, "python 2.") {
			tag = "py2"
		}
	}
	const firstMillisecond = 1e11
	if record.Timestamp > firstMillisecond {
		record.Timestamp /= 1000
	}
	if record.Timestamp > 0 {
		file.Uploaded = time.Unix(record.Timestamp, 0).UTC().Format(time.RFC3339)
	}
	file.Filename = fmt.Sprintf("%s-%s-%s-none-any.whl", strings.ReplaceAll(name, "-", "_"), record.Version, tag)
	return file
}

// blasVariant matches the suffix of a build string that names the linear algebra library.
var blasVariant = regexp.MustCompile(`(mkl|openblas|blis|netlib|accelerate)$`)

// pins returns, for each package, the pins to try in turn. preferred is a pyenv.Request's Preferred.
func (c *Channel) pins(preferred map[string]string) map[string][]string {
	pins := map[string][]string{}
	for name, p := range c.captured {
		pins[name] = []string{name + "==" + p.Version + "=" + p.Build, name + "==" + p.Version}
		if variant := blasVariant.FindString(p.Build); variant != "" && strings.HasSuffix(name, "blas") {
			pins[name][1] = name + "=*=*" + variant
		}
	}
	for _, p := range c.code.Packages {
		provider, version := c.providers[p.Name], preferred[p.Name]
		switch {
		case provider == "":
		case version == "":
			delete(pins, provider)
		case pins[provider] == nil || !pep440.Same(version, pep440.Public(p.Version)):
			pins[provider] = []string{provider + "==" + version}
		}
	}
	return pins
}

// dropBuilds leaves only the pins that matter most: the versions of the Python packages, and the kind of BLAS.
func (c *Channel) dropBuilds(pins map[string][]string) {
	for name, list := range pins {
		if len(list) > 0 && (len(c.captured[name].Provides) > 0 || strings.Contains(list[len(list)-1], "=*=")) {
			pins[name] = list[len(list)-1:]
		} else if _, isCaptured := c.captured[name]; isCaptured {
			delete(pins, name)
		}
	}
}

// loaded names the libraries that were loaded in the reporter's process, although nothing requires them.
func (c *Channel) loaded() (names []string) {
	for name, p := range c.captured {
		if p.Loaded {
			names = append(names, name)
		}
	}
	return names
}

// namesOf returns the names under which a conda package is added to pins.
func (c *Channel) namesOf(record conda.Record, pins pyenv.Pins) []string {
	var names []string
	for name, provider := range c.providers {
		if provider == record.Name {
			names = append(names, name)
		}
	}
	_, isCaptured := c.captured[record.Name]
	if name := pep508.Normalize(frameworks.FromConda(record.Name)); !isCaptured && c.providers[name] == "" && slices.Contains(record.Requires(), "python") {
		names = append(names, name)
	}
	// A wheel overrides conda's copy.
	if names = slices.DeleteFunc(names, func(name string) bool { return pins[name].Version != "" }); len(names) > 0 {
		return names
	}
	return []string{pyenv.CondaPrefix + record.Name}
}

// differences lists the packages whose build differs from the reporter's, unless their versions already show that.
func (c *Channel) differences(pins pyenv.Pins) (list []schemas.Difference) {
	if c.code.Fingerprint.OS.Family != runtime.GOOS { // then every build differs
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		address, _, _ := strings.Cut(pins[name].Conda, "#")
		own, isLibrary := strings.CutPrefix(name, pyenv.CondaPrefix)
		if !isLibrary {
			own = c.providers[name]
		}
		captured, isCaptured := c.captured[own]
		here := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(path.Base(address), own+"-"), ".conda"), ".tar.bz2")
		was := captured.Version + "-" + captured.Build
		if isCaptured && address != "" && here != was && (isLibrary || captured.Version == pins[name].Version) {
			list = append(list, schemas.Difference{Kind: "package", Name: pyenv.CondaPrefix + own, Captured: was, Here: here})
		}
	}
	return list
}
