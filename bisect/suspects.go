package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// Suspects returns the packages that may have brought a bundle's failure, the likeliest first.
func Suspects(b *bundle.Bundle) []string {
	near, far := suspects(b)
	return append(near, far...)
}

// suspects parts the packages that the failure or the code points at from their dependencies.
func suspects(b *bundle.Bundle) (near, far []string) {
	add := func(list *[]string, name string) {
		if name = pinner(b, name); name != "" && !slices.Contains(near, name) && !slices.Contains(far, name) {
			*list = append(*list, name)
		}
	}
	for _, name := range pointedAt(b) {
		add(&near, name)
	}
	for _, p := range b.Packages {
		if p.Use == schemas.Imported {
			add(&near, owner(b, p.Name))
		}
	}
	// Breadth first, with those ahead that compute, or that the failure names.
	for queue := slices.Clone(near); len(queue) > 0; queue = queue[1:] {
		before := len(far)
		for _, name := range slices.Sorted(maps.Keys(findPackage(b, queue[0]).Requires)) {
			add(&far, owner(b, name))
		}
		queue = append(queue, far[before:]...)
	}
	for _, p := range b.Packages {
		if p.Use == schemas.Loaded {
			add(&far, owner(b, p.Name))
		}
	}
	said := b.Failure.Message
	for _, frame := range b.Failure.Frames {
		said += " " + frame.Code
	}
	words := pysource.Words(said)
	rank := func(name string) int {
		named := slices.ContainsFunc(findPackage(b, name).Modules, func(module string) bool { return slices.Contains(words, module) })
		return slices.Index([]bool{named, computes.MatchString(name), true}, true)
	}
	slices.SortStableFunc(far, func(a, b string) int { return rank(a) - rank(b) })
	if good := b.LastGood; good != nil {
		// What has changed since the code last ran comes before all else.
		all := slices.Concat(near, far)
		same := func(name string) bool { return pep440.Same(good.Packages[name], findPackage(b, name).Version) }
		near = append(slices.DeleteFunc(slices.Clone(all), same), slices.DeleteFunc(near, func(name string) bool { return !same(name) })...)
		far = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(near, name) })
	}
	return near, far
}

var computes = regexp.MustCompile(`^(numpy|scipy|pandas|keras|protobuf|h5py|pyarrow|pillow|ml-dtypes|jax|jaxlib|torch|numba|scikit-learn|` +
	`tokenizers|huggingface-hub|sqlalchemy|pydantic|matplotlib|setuptools)$`)

// pointedAt returns the packages in the traceback, of a failed import, and of the failing statement's objects.
func pointedAt(b *bundle.Bundle) (names []string) {
	frames, statement := b.Failure.Frames, ""
	for _, cause := range b.Failure.Causes {
		frames = slices.Concat(cause.Frames, frames)
	}
	for _, frame := range slices.Backward(frames) {
		if frame.Cell != 0 || frame.Local {
			statement += " " + frame.Code
		} else {
			names = append(names, owner(b, strings.ReplaceAll(strings.TrimSuffix(frame.File, ".py"), "/", ".")))
		}
	}
	// A helper's frames, such as a decorator's, stand between those of the libraries that matter.
	slices.SortStableFunc(names, func(x, y string) int {
		minor := func(name string) bool {
			return name == "" || findPackage(b, name).Use != schemas.Imported && !computes.MatchString(name)
		}
		return slices.Index([]bool{false, true}, minor(x)) - slices.Index([]bool{false, true}, minor(y))
	})
	names = append(names, owner(b, b.Failure.MissingModule))
	for _, parts := range moduleInMessage.FindAllStringSubmatch(b.Failure.Message, -1) {
		names = append(names, owner(b, parts[1]))
	}
	words := pysource.Words(statement)
	for _, variable := range b.Variables {
		if library, _, qualified := strings.Cut(variable.Type, "."); qualified && slices.Contains(words, variable.Name) {
			names = append(names, owner(b, library))
		}
	}
	for _, word := range words {
		names = append(names, owner(b, cmp.Or(map[string]string{"np": "numpy", "pd": "pandas", "tf": "tensorflow"}[word], word)))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

var moduleInMessage = regexp.MustCompile(`(?:from|module) '([\w.]+)'`)

// owner returns the package that a name or a module belongs to, if it is one that the code used and an index may have.
func owner(b *bundle.Bundle, name string) string {
	for _, p := range b.Packages {
		if (p.Name == name || site.Provides(p.Modules, name)) && p.Use != "" && p.BundledIn == "" && pep508.Pinnable(p.Name, p.Version) {
			return p.Name
		}
	}
	return ""
}

// pinner returns the package that keeps a suspect within its series, as TensorFlow does Keras, or else the suspect.
func pinner(b *bundle.Bundle, name string) string {
	for seen := map[string]bool{"": true}; !seen[name]; {
		seen[name] = true
		older := seriesBefore(findPackage(b, name).Version)
		for _, p := range b.Packages {
			specifier := p.Requires[name]
			if capped.MatchString(specifier) && !pep440.Allows(specifier, older) && owner(b, p.Name) != "" && !seen[p.Name] {
				name = p.Name
				break
			}
		}
	}
	return name
}

var capped = regexp.MustCompile(`==|~=|<`)

// seriesBefore returns a version at the very end of the previous minor series.
func seriesBefore(version string) string {
	first, second, _ := strings.Cut(pep440.Series(version, 2), ".")
	major, _ := strconv.Atoi(first)
	if minor, _ := strconv.Atoi(second); minor > 0 {
		return fmt.Sprintf("%d.%d.999", major, minor-1)
	}
	return fmt.Sprintf("%d.999", max(0, major-1))
}
