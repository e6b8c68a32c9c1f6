package capture

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// inputs is what the code read from outside, and what the bundle has in its place. Paths are this machine's.
type inputs struct {
	standIns []schemas.StandIn
	// leftOut have no stand-in.
	leftOut []string
	// modules are what making the stand-ins imports.
	modules []string
	// quotes are the strings of the data that the bundle's texts have taken up.
	quotes []string
	// covered are the files that a statement with a stand-in of its own read.
	covered map[string]bool
	// kept maps paths in the bundle to the files of --keep.
	kept  map[string]string
	notes []schemas.Note
}

// findInputs makes stand-ins for what the cells up to the failure read, less the files inside the bundle.
func findInputs(ctx context.Context, code *userCode, d *schemas.Description, inside []string, logs string) (*inputs, error) {
	in, session := &inputs{covered: map[string]bool{}}, code.session
	outside := func(file string) bool {
		return !slices.Contains(inside, file) && !code.reads.made(file) && !code.isLibrary(file)
	}
	for _, each := range session.Statements {
		needed := each.Network || len(each.Files) == 0 || slices.ContainsFunc(each.Files, outside)
		if each.Cell <= d.Failure.Cell && needed {
			standIn := schemas.StandIn{
				Kind: schemas.StatementStandIn, Cell: each.Cell, Line: each.Line, Bytes: each.Bytes, Recipe: each.Recipe, Real: []string{},
				Name:    cmp.Or(strings.Join(each.Names, ", "), strings.Join(each.Handles, ", "), "a statement"),
				Summary: cmp.Or(each.Summary, "skipped if it cannot reach its data"),
			}
			for _, name := range each.Names {
				standIn.Real = append(standIn.Real, "--keep", name)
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
	in.leftOut = namedPaths(code, inside)
	if len(in.leftOut) == 0 {
		return in, nil
	}
	return in, in.describeFiles(ctx, code, d, inside, logs)
}

// describeFiles has Python make recipes for the files that are left out. Those that get one are then stand-ins.
func (in *inputs) describeFiles(ctx context.Context, code *userCode, d *schemas.Description, inside []string, logs string) error {
	session := code.session
	said, _ := json.Marshal([]any{d.Variables, in.standIns})
	job := map[string]any{
		"paths": in.leftOut, "inside": append([]string{}, inside...), "made": code.reads.cellTimes, "copies": code.reads.copies,
		"literals": slices.Concat(code.strings, []string{""}), "texts": []string{messages(d.Failure), logs, string(said)},
	}
	var answer struct {
		Found []struct {
			schemas.StandIn
			Path    string
			Modules []string
		}
		Quotes [][]string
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
		each.Kind, each.Name, each.Real = schemas.FileStandIn, each.Path, []string{"--include", each.Path}
		in.standIns = append(in.standIns, each.StandIn)
		in.modules = append(in.modules, each.Modules...)
	}
	in.quotes = slices.Concat(append(answer.Quotes, in.quotes)...)
	return nil
}

// libraryPath lets a tool import what the process could, and none of the user's own modules.
func libraryPath(code *userCode) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(code.process.Path), func(dir string) bool { return !code.isLibrary(dir) }), string(os.PathListSeparator))
}

func messages(failure schemas.Failure) string {
	text := failure.Message
	for _, cause := range failure.Causes {
		text += "\n" + cause.Message
	}
	for _, wrapper := range failure.Wrappers {
		text += "\n" + wrapper.Message
	}
	if failure.LastError != nil {
		text += "\n" + *failure.LastError
	}
	return text
}
