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

// inputs is what the code read from outside, and what the bundle has in its place. Paths are this machine's.
type inputs struct {
	standIns []schemas.StandIn
	// leftOut have no stand-in.
	leftOut []string
	// modules are what making the stand-ins imports.
	modules []string
	// headers are the names of columns that are a table's own.
	headers []string
	// The data is in files, and strings are files of what Python has seen in it. An older journal has quotes instead.
	files, strings, quotes []string
	// sources maps a variable to the files that its statement read.
	sources map[string][]string
	// scratch is a folder that goes when the bundle has been made.
	scratch string
	// covered are the files that a statement with a stand-in of its own read.
	covered map[string]bool
	// kept maps paths in the bundle to the files of --keep.
	kept  map[string]string
	notes []schemas.Note
	// withKernel is the freeze as it would be if the bundle had its kernel, or nil if there is none to try.
	withKernel []schemas.Package
}

// findInputs makes stand-ins for what the cells up to the failure read, less the files inside the bundle.
func findInputs(ctx context.Context, code *userCode, d *schemas.Description, inside []string, scratch string) (*inputs, error) {
	session := code.session
	in := &inputs{covered: map[string]bool{}, sources: map[string][]string{}, scratch: scratch, strings: []string{filepath.Join(session.Dir, "strings.txt")}}
	fromHub, _ := session.FetchedUntil(d.Failure.Cell)
	isFetched := func(file string) bool {
		return slices.ContainsFunc(fromHub, func(each schemas.JournalHub) bool { return filepath.Join(each.Folder, each.File) == file })
	}
	outside := func(file string) bool {
		return !isAmong(inside, file) && !code.reads.made(file) && !code.isLibrary(file)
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
	// These count even inside a named folder, whose stand-in lacks the files of unknown formats.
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

// findFiles lists the files whose content stays at home, the ones that were read first.
func (in *inputs) findFiles(code *userCode, inside []string) {
	named, _ := includedFiles(in.leftOut) // without them, fewer quotes are found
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

// describeFiles has Python make recipes for the files that are left out. Those that get one are then stand-ins.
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
		in.notes = append(in.notes, schemas.Note{Kind: "stand-ins", Text: "The files that the code reads could not be described: " + err.Error()})
	}
	for _, each := range answer.Found {
		in.leftOut = slices.DeleteFunc(in.leftOut, func(path string) bool { return path == each.Path })
		holdsCode := slices.ContainsFunc(inside, func(file string) bool { return under([]string{each.Path}, file) })
		if holdsCode && each.Bytes == 0 { // the folder will be there, and has no data to make up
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

// folderHas reports whether the stand-in of a folder has a file: under its own name, or under any for code that lists folders.
func (in *inputs) folderHas(code *userCode, file string) bool {
	lists := code.listsFolders()
	return slices.Contains(code.atFailure, file) && slices.ContainsFunc(in.standIns, func(folder schemas.StandIn) bool {
		return folder.Kind == schemas.FileStandIn && under([]string{folder.Name}, file) &&
			(lists || strings.Contains(string(folder.Recipe), `"`+filepath.Base(file)+`"`))
	})
}

// libraryPath lets a tool import what the process could, and none of the user's own modules.
func libraryPath(code *userCode) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(code.process.Path), func(dir string) bool { return !code.isLibrary(dir) }), string(os.PathListSeparator))
}
