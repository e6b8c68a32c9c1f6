package capture

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// inputs describes the data that the code read, and the synthetic data that replaces it in the bundle. Paths are local.
type inputs struct {
	standIns []schemas.StandIn
	// leftOut are the paths that are neither bundled nor replaced with synthetic data.
	leftOut []string
	// modules must be imported to generate the synthetic data.
	modules []string
	// headers are the column names that come from a table's real header.
	headers []string
	// files are the data files. strings are files that list the strings which Python found in the data.
	// An older journal has quotes instead.
	files, strings, quotes []string
	// sources maps a variable to the files that its statement read.
	sources map[string][]string
	// scratch is a folder that is removed once the bundle is written.
	scratch string
	// covered are the files that were read by a statement that has a synthetic result.
	covered map[string]bool
	// kept maps paths in the bundle to the files of --keep.
	kept  map[string]string
	notes []schemas.Note
	// withKernel is the freeze for a replay in a kernel, or nil if the check should not try a kernel.
	withKernel []schemas.Package
}

// findInputs describes synthetic data for everything that the cells read up to the failure, except for the files in the bundle.
func findInputs(ctx context.Context, code *userCode, d *schemas.Description, inside []string, scratch string) (*inputs, error) {
	session := code.session
	in := &inputs{covered: map[string]bool{}, sources: map[string][]string{}, scratch: scratch, strings: []string{filepath.Join(session.Dir, "strings.txt")}}
	fromHub, _ := session.FetchedUntil(d.Failure.Cell)
	isFetched := func(file string) bool {
		return slices.ContainsFunc(fromHub, func(each schemas.JournalHub) bool { return filepath.Join(each.Folder, each.File) == file })
	}
	outside := func(file string) bool {
		return !isAmong(inside, file) && !code.reads.createdByCell(file) && !code.isLibrary(file)
	}
	for _, each := range session.Statements {
		in.headers, in.files = append(in.headers, each.Headers...), append(in.files, each.Files...)
		needed := each.Network || len(each.Files) == 0 || slices.ContainsFunc(each.Files, outside)
		if each.Cell <= d.Failure.Cell && needed && !each.Unfinished {
			standIn := schemas.StandIn{
				Kind: schemas.StatementStandIn, Cell: each.Cell, Line: each.Line, Bytes: each.Bytes, Recipe: each.Recipe, Real: []string{},
				Name:    cmp.Or(strings.Join(each.Names, ", "), strings.Join(each.Handles, ", "), "a statement"),
				Summary: cmp.Or(each.Summary, "skipped if it cannot reach its data"),
			}
			if each.File != "" {
				standIn.Cell, standIn.Script = 0, session.Absolute(each.File)
			}
			for _, name := range each.Names {
				in.sources[name] = append(in.sources[name], each.Files...)
				if each.File == "" && !slices.ContainsFunc(each.Files, isCredentials) {
					standIn.Real = append(standIn.Real, "--keep", name)
				}
			}
			in.standIns = append(in.standIns, standIn)
			for _, file := range each.Files {
				in.covered[file] = true
			}
		}
	}
	if end := session.Cells[d.Failure.Cell-1].End; end != nil {
		in.quotes = end.Quotes
	}
	in.leftOut = slices.Concat(namedPaths(code, inside), cachedCheckpoints(session, d.Failure.Cell))
	// These files count even inside a named folder, because a synthetic folder omits files of unknown formats.
	for _, file := range code.atFailure {
		if outside(file) && !isFetched(file) && !code.blank[file] && !slices.Contains(in.leftOut, file) {
			in.leftOut = append(in.leftOut, file)
		}
	}
	for _, file := range code.reads.uploaded() {
		if !under(in.leftOut, file) && !slices.Contains(inside, file) {
			in.leftOut = append(in.leftOut, file)
		}
	}
	in.findFiles(code, inside)
	if len(in.leftOut) == 0 {
		return in, nil
	}
	return in, in.describeFiles(ctx, code, inside)
}

// findFiles lists the data files that are not bundled, starting with the files that the code read.
func (in *inputs) findFiles(code *userCode, inside []string) {
	named, _ := includedFiles(in.leftOut) // on error, fewer quoted values are found in the data
	read := slices.DeleteFunc(slices.Clone(code.reads.opened), func(file string) bool { return !isData(code, file) })
	listed := map[string]bool{}
	for _, file := range inside {
		listed[file] = true
	}
	candidates := slices.Concat(in.files, read, named)
	in.files = nil
	for _, file := range candidates {
		if !listed[file] && !code.isLibrary(file) {
			listed[file] = true
			in.files = append(in.files, code.reads.asRead(file))
		}
	}
}

func isCredentials(file string) bool {
	return python.Lists().CredentialFile.MatchString(filepath.Base(file))
}

// describeFiles asks Python for a recipe for each file that is left out. A file that gets a recipe moves from leftOut to standIns.
func (in *inputs) describeFiles(ctx context.Context, code *userCode, inside []string) error {
	session := code.session
	seen := filepath.Join(in.scratch, "strings.txt")
	in.strings = append(in.strings, seen)
	job := map[string]any{
		"paths": in.leftOut, "inside": append([]string{}, inside...), "made": code.reads.cellTimes, "copies": code.reads.copies,
		"literals": slices.Concat(code.strings, []string{""}), "words": append(slices.Collect(maps.Keys(code.words)), ""), "strings": seen,
	}
	var answer struct {
		Found []struct {
			schemas.StandIn
			Path    string
			Modules []string
		}
		Headers []string
	}
	place := launch.Place{Python: session.Executable, Env: append(os.Environ(), "PYTHONPATH="+libraryPath(code)), Timeout: 2 * time.Minute}
	err := launch.Tool(ctx, place, "profile_files", job, &answer)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		in.notes = append(in.notes, schemas.Note{Kind: "stand-ins", Text: "No synthetic data could be made for the files that the code reads: " + err.Error()})
	}
	for _, each := range answer.Found {
		in.leftOut = slices.DeleteFunc(in.leftOut, func(path string) bool { return path == each.Path })
		holdsCode := slices.ContainsFunc(inside, func(file string) bool { return under([]string{each.Path}, file) })
		if holdsCode && each.Bytes == 0 { // the folder will exist anyway, and has no data to synthesise
			continue
		}
		if in.folderHas(code, each.Path) {
			continue
		}
		each.Kind, each.Name, each.Real = schemas.FileStandIn, each.Path, []string{}
		in.standIns = append(in.standIns, each.StandIn)
		in.modules = append(in.modules, each.Modules...)
	}
	in.headers = append(in.headers, answer.Headers...)
	return nil
}

// folderHas reports whether a synthetic folder already provides a file: under the file's own name or,
// if the code lists folders, under any name.
func (in *inputs) folderHas(code *userCode, file string) bool {
	lists := code.listsFolders()
	return slices.Contains(code.atFailure, file) && slices.ContainsFunc(in.standIns, func(folder schemas.StandIn) bool {
		return folder.Kind == schemas.FileStandIn && under([]string{folder.Name}, file) &&
			(lists || strings.Contains(string(folder.Recipe), `"`+filepath.Base(file)+`"`))
	})
}

// libraryPath returns a PYTHONPATH with the process's libraries, but none of the user's own modules.
func libraryPath(code *userCode) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(code.process.Path), func(dir string) bool { return !code.isLibrary(dir) }), string(os.PathListSeparator))
}
