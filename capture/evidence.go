package capture

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

// This file gathers the evidence that a word in a message is not private data.

const (
	// maxDataBytes limits how much data is searched. A word with no evidence of being public is masked even if it is not found there.
	maxDataBytes = 48 << 20
	// A native library larger than maxOtherLibraryBytes is read only if its package is imported by the code or is in the traceback.
	maxOtherLibraryBytes = 64 << 20
	// ownWords are the words that reprobox itself puts into messages and logs.
	ownWords = redact.Home + " host a forked worker python python3 earlier lines are left out reprobox infinite conftest setUpClass setUpModule"
)

// quoteSources gathers the evidence. The secrets and prompts in the contents must already be masked.
func quoteSources(contents bundle.Contents, code *userCode, in *inputs, included []string) quotes.Sources {
	sources := quotes.Sources{
		Public: publicText(contents, in.headers), Included: firstBytes(included, maxDataBytes), Started: time.Unix(int64(code.session.Time), 0),
	}
	sources.NoInput = hasNoInput(code, contents.Description, in)
	known := filepath.Join(in.scratch, "known.txt")
	_ = os.WriteFile(known, []byte(strings.Join(in.quotes, "\n")), 0o600) // it only overrules weak evidence
	sources.Data = firstBytes(slices.Concat([]string{known}, in.strings, in.files), maxDataBytes)
	sources.Nearby, sources.Libraries = libraryFiles(code, contents.Description)
	return sources
}

// firstBytes returns the leading files, up to and including the file at which their total size reaches a limit.
func firstBytes(files []string, remaining int64) []string {
	for i, file := range files {
		if remaining <= 0 {
			return files[:i]
		}
		if info, err := os.Stat(file); err == nil {
			remaining -= info.Size()
		}
	}
	return files
}

// publicText returns the words that a bundle contains outside its messages and logs.
func publicText(contents bundle.Contents, headers []string) *quotes.Public {
	d, public := contents.Description, quotes.NewPublic()
	public.Add(ownWords)
	for _, cell := range contents.Cells {
		public.AddCode(cell.Code)
	}
	for _, file := range contents.Files {
		public.Add(file.Path)
		if file.Kind == schemas.ModuleFile {
			public.AddCode(string(file.Data))
		}
	}
	if d.Symptom != nil && d.Symptom.Kind != schemas.Warning {
		public.AddCode(d.Symptom.Subject)
	}
	for _, header := range headers {
		public.AddColumn(header)
	}
	for _, p := range d.Packages {
		if p.Use != "" {
			public.AddPackage(p.Name, p.Version)
			public.Add(strings.Join(p.Modules, " "))
		}
	}
	for _, standIn := range d.StandIns {
		public.AddSizes(standIn.Summary)
	}
	addVariables(public, d.Variables)
	addFailure(public, d.Failure)
	machine := d.Fingerprint
	for _, part := range []any{&d.WorkDir, &d.Environment, &d.MaskedEnvironment, &d.UnrecordedVariables, &d.Hub, &d.Downloads, &machine.Python, &machine.Driver, &machine.Devices, &machine.Frameworks} {
		redact.Each(part, public.Add)
	}
	return public
}

// recipeWord skips numbers and single letters, which appear in a recipe by coincidence.
var recipeWord = regexp.MustCompile(`\b[A-Za-z][A-Za-z0-9]+`)

// addRecipes adds the words in the recipes for synthetic data, such as a model's tensor names. Their private names must already be masked.
func addRecipes(public *quotes.Public, standIns []schemas.StandIn) {
	for _, standIn := range standIns {
		for _, word := range recipeWord.FindAll(standIn.Recipe, -1) {
			public.Add(string(word))
		}
	}
}

func addVariables(public *quotes.Public, variables []schemas.Variable) {
	for _, v := range variables {
		public.Add(strings.Join([]string{v.Name, v.Type, v.Dtype, v.Device}, " "))
		for _, size := range v.Shape {
			if size != nil {
				public.AddSize(*size)
			}
		}
		for _, column := range v.Columns {
			public.AddColumn(column.Name)
			public.Add(column.Dtype)
		}
		addVariables(public, v.Items)
	}
}

func addFailure(public *quotes.Public, failure schemas.Failure) {
	public.Add(failure.Type + " " + failure.Module + " " + failure.MissingModule)
	for _, cause := range failure.Causes {
		public.Add(cause.Type + " " + cause.Module)
	}
	for _, frame := range slices.Concat(failure.Stacks()...) {
		public.Add(frame.File + " " + frame.Function + " " + frame.Code)
	}
	for _, wrapper := range failure.Wrappers {
		addFailure(public, wrapper)
	}
}

// libraryFiles returns the loaded modules of the packages in the traceback.
// It also returns all other modules and native libraries that may have printed a word, in groups, most likely first.
func libraryFiles(code *userCode, d schemas.Description) (nearby []string, groups [][]string) {
	inTraceback, imported := map[string]bool{}, map[string]bool{}
	for _, frame := range slices.Concat(d.Failure.Stacks()...) {
		inTraceback[topOf(frame.File)] = true
	}
	for _, p := range d.Packages {
		for _, module := range p.Modules {
			top, _, _ := strings.Cut(module, ".")
			imported[top] = imported[top] || p.Use == schemas.Imported
		}
	}
	files := slices.Concat([]string{code.session.Executable}, code.process.Libraries, slices.Collect(maps.Values(code.process.Modules)))
	if len(code.process.Libraries) == 0 {
		files = append(files, unlistedLibraries(code)...)
	}
	var native, modules, others []string
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		rel, installed := site.Relative(file)
		if !installed {
			rel, _ = filepath.Rel(code.session.Stdlib, file)
		}
		top, isModule := topOf(filepath.ToSlash(rel)), filepath.Ext(file) == ".py"
		switch {
		case isModule && !code.isLibrary(file): // a local module is either in the bundle, and so already public, or may contain private data
		case isModule && inTraceback[top]:
			nearby = append(nearby, file)
		case isModule && imported[top]:
			modules = append(modules, file)
		case inTraceback[top] || imported[top] || file == code.session.Executable || strings.HasPrefix(filepath.Base(file), "libpython"):
			native = append(native, file)
		case isModule || sizeOf(file) <= maxOtherLibraryBytes:
			others = append(others, file)
		}
	}
	return nearby, [][]string{native, modules, others}
}

// topOf returns the package or the module that a path starts with.
func topOf(rel string) string {
	top, _, _ := strings.Cut(rel, "/")
	top, _, _ = strings.Cut(top, ".")
	return top
}

func sizeOf(file string) int64 {
	if info, err := os.Stat(file); err == nil {
		return info.Size()
	}
	return 0
}

// unlistedLibraries guesses the native libraries of a process on a system that does not list them: Python's own, and those in the loaded packages.
func unlistedLibraries(code *userCode) (files []string) {
	base := filepath.Dir(code.session.Stdlib)
	patterns := []string{filepath.Join(base, "python3*.dll"), filepath.Join(base, "libpython3*")}
	for name, file := range code.process.Modules {
		if _, installed := site.Relative(file); installed && !strings.Contains(name, ".") && filepath.Base(file) == "__init__.py" {
			for _, pattern := range []string{"*.dylib", "lib/*.dylib", "*.dll", "lib/*.dll", "../" + name + "-plugins/*"} {
				patterns = append(patterns, filepath.Join(filepath.Dir(file), pattern))
			}
		}
	}
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		files = append(files, matches...)
	}
	return files
}
