package capture

import (
	"maps"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// This file detects code that has no input data. The numbers that such code prints cannot be private, so they are not masked.

var (
	// mayRead matches a name that may give code access to a file, a database or another program, possibly
	// through native code whose reads are not recorded.
	mayRead = regexp.MustCompile(`(?i)read|load|open|scan|connect|sql|query|fetch|data(set|base)|file|stdin|socket|ctypes|subprocess|spawn|` +
		`glob|dir|walk|map$|txt|csv|parquet|restore|checkpoint|pretrained|shelve|dbm|getpass|^(input|io|exec|eval|__import__|import_module)$`)
	// computingPackages read files only when the code asks them to, through a name that mayRead matches.
	computingPackages = regexp.MustCompile(`^(numpy|scipy|pandas|scikit-learn|matplotlib|torch|jax|keras|tensorflow(-\w+)?|tqdm|pytest|ipython)$`)
)

// hasNoInput reports whether no input to the process was recorded, and none can have gone unrecorded.
func hasNoInput(code *userCode, d schemas.Description, in *inputs) bool {
	asked, downloaded := code.session.FetchedUntil(d.Failure.Cell)
	hasStandIn := slices.ContainsFunc(d.StandIns, func(each schemas.StandIn) bool { return each.Kind != schemas.KeptValue })
	// A `with` block gets its values from a program that may not be in the bundle.
	if hasStandIn || len(in.files)+len(d.LeftOut)+len(asked)+len(downloaded)+len(d.UnrecordedVariables) > 0 || d.Source.Kind == schemas.SourceBlock {
		return false
	}
	isOutside := func(file string) bool {
		return !code.isLibrary(file) && !code.has(file) && code.project[file].role == "" && !systemPath.MatchString(file)
	}
	if slices.ContainsFunc(code.reads.opened, isOutside) || slices.ContainsFunc(d.Packages, func(p schemas.Package) bool { return mayReadNatively(code, p) }) {
		return false
	}
	sources := slices.Collect(maps.Values(code.sources))
	for _, cell := range code.session.Cells[:d.Failure.Cell] {
		sources = append(sources, cell.Code)
	}
	return !slices.ContainsFunc(sources, func(source string) bool { return mayReadInput(code.outlines.of(source)) })
}

// mayReadNatively reports whether the code imports a package that has native code, or has dependencies that may.
func mayReadNatively(code *userCode, p schemas.Package) bool {
	if p.Use != schemas.Imported || computingPackages.MatchString(p.Name) {
		return false
	}
	for name, file := range code.process.Modules {
		if slices.Contains(p.Modules, topOf(name)) && !pythonFile.MatchString(file) {
			return true
		}
	}
	return len(p.Requires) > 0
}

var pythonFile = regexp.MustCompile(`\.pyc?$`)

func mayReadInput(outline pysource.Outline) bool {
	lists := python.Lists()
	isHarmless := func(magic pysource.Magic) bool {
		name := magic.Args[0]
		if magic.Method == "system" || magic.Method == "getoutput" {
			return lists.InstallCommand.MatchString(name)
		}
		return name == "env" || slices.Contains(lists.CosmeticMagics, name) || slices.Contains(lists.InstallerMagics, name)
	}
	startsProgram := slices.Contains(outline.Names, "system") && len(outline.Magics) == 0
	return !outline.Parsed || startsProgram || slices.ContainsFunc(outline.Names, mayRead.MatchString) ||
		slices.ContainsFunc(outline.Magics, func(magic pysource.Magic) bool { return !isHarmless(magic) })
}
