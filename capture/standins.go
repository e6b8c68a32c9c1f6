package capture

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/journal"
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
	// covered are the files that a statement's stand-in can do without.
	covered map[string]bool
	// kept maps paths in the bundle to the files of --keep.
	kept  map[string]string
	notes []schemas.Note
}

// findInputs makes stand-ins for what the cells up to the failure read, less the files inside the bundle.
func findInputs(ctx context.Context, code *userCode, d *schemas.Description, inside []string, logs string) (*inputs, error) {
	in, session := &inputs{covered: map[string]bool{}}, code.session
	outside := func(file string) bool {
		return !slices.Contains(inside, file) && !wasMade(session, file) && !code.isLibrary(file)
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
	in.leftOut = namedPaths(code, d.Failure.Cell, inside)
	if len(in.leftOut) == 0 {
		return in, nil
	}
	said, _ := json.Marshal([]any{d.Variables, in.standIns})
	job := map[string]any{
		"paths": in.leftOut, "inside": append([]string{}, inside...), "made": cellTimes(session),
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
	if err := launch.Tool(ctx, place, "profile_files", job, &answer); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		in.notes = append(in.notes, schemas.Note{Kind: "stand-ins", Text: "The files that the code reads could not be described: " + err.Error()})
	}
	for _, each := range answer.Found {
		each.Kind, each.Name, each.Real = schemas.FileStandIn, each.Path, []string{"--include", each.Path}
		in.standIns, in.modules = append(in.standIns, each.StandIn), append(in.modules, each.Modules...)
		in.leftOut = slices.DeleteFunc(in.leftOut, func(path string) bool { return path == each.Path })
	}
	in.quotes = slices.Concat(append(answer.Quotes, in.quotes)...)
	return in, nil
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
	return text
}

// cellTimes returns the spans in which cells ran. Files' clocks are coarser than Python's.
func cellTimes(session *journal.Session) [][2]float64 {
	spans := [][2]float64{}
	for _, cell := range session.Cells {
		end := float64(time.Now().Unix() + 1)
		if cell.End != nil {
			end = cell.Time + cell.End.Seconds + 0.005
		}
		if cell.Time > 0 {
			spans = append(spans, [2]float64{cell.Time - 0.011, end})
		}
	}
	return spans
}

// wasMade reports whether a cell wrote a file, as it will again on replay.
func wasMade(session *journal.Session, file string) bool {
	info, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(cellTimes(session), func(span [2]float64) bool {
		changed := float64(info.ModTime().UnixNano()) / 1e9
		return span[0] <= changed && changed <= span[1]
	})
}

var (
	systemPath = regexp.MustCompile(`^(/(dev|proc|sys|usr|bin|etc|lib\w*)(/.*)?|/tmp/?|[./~\\ ]*)$`)
	// A path may follow an option or a scheme, and end in a pattern or a field to fill in.
	beforePath = regexp.MustCompile(`^(--?[\w-]+=|sqlite:///|file:)`)
	afterPath  = regexp.MustCompile(`[^/\\]*[*?{%].*$`)
	makesDirs  = []string{"mkdir", "makedirs", "mkdtemp", "extractall", "copytree"}
)

// namedPaths finds the files and folders that the code names or opened, that it did not make, and that the bundle lacks.
func namedPaths(code *userCode, cell int, inside []string) []string {
	session, paths := code.session, map[string]bool{}
	for _, literal := range code.strings {
		literal = strings.ReplaceAll(beforePath.ReplaceAllString(literal, ""), `\\`, `\`)
		for _, name := range []string{literal, afterPath.ReplaceAllString(literal, "")} {
			if len(name) < 500 && !systemPath.MatchString(name) {
				paths[session.Absolute(untilde(name))] = true
			}
		}
		if pattern := session.Absolute(literal); strings.Contains(literal, "*.") && filepath.Dir(pattern) == session.WorkDir {
			matches, _ := filepath.Glob(pattern)
			for _, match := range matches {
				paths[match] = true
			}
		}
	}
	byFolder := map[string][]string{}
	for _, each := range session.Cells[:cell] {
		for _, file := range each.Opened() {
			if isData(code, file) {
				byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
			}
		}
	}
	for folder, files := range byFolder {
		if len(files) > 20 && !under([]string{folder}, session.WorkDir) {
			files = []string{folder}
		}
		for _, file := range files {
			paths[file] = true
		}
	}
	var found []string
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		info, err := os.Stat(name)
		if err != nil || code.isLibrary(name) || slices.Contains(inside, name) || under([]string{name}, session.WorkDir) || under(found, name) {
			continue
		}
		// A folder's time changes with its entries, so the code's own output folder looks new either way.
		made := wasMade(session, name) && (!info.IsDir() || slices.ContainsFunc(makesDirs, func(word string) bool { return code.words[word] }))
		if !made && (!info.IsDir() || !holdsOnly(name, inside)) {
			found = append(found, name)
		}
	}
	return found
}

// isData tells a file that the code meant to read from one that a library read for itself. Hidden folders
// hold settings and caches, and away from the working folder the code must spell some of the file's name.
func isData(code *userCode, file string) bool {
	rel, inside := dirs.Within(code.session.WorkDir, file)
	named := slices.ContainsFunc(pysource.Words(filepath.Base(filepath.Dir(file))+" "+strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))),
		func(word string) bool { return code.words[word] })
	return (inside || named) && !hidden.MatchString(rel) && isFile(file)
}

var hidden = regexp.MustCompile(`(^|/)\.[^./]`)

// holdsOnly reports whether a folder has files, and all of them are among the given ones.
func holdsOnly(folder string, files []string) bool {
	if !slices.ContainsFunc(files, func(file string) bool { return under([]string{folder}, file) }) {
		return false
	}
	all, err := includedFiles([]string{folder})
	return err == nil && !slices.ContainsFunc(all, func(file string) bool { _, has := slices.BinarySearch(files, file); return !has })
}

// keep adds the variables that the Python package has saved beside the journal.
func (in *inputs) keep(names []string, dir string) error {
	var saved map[string]struct {
		Cell, Line  int
		File, Error string
		Part        map[string]any
		Modules     []string
	}
	if data, err := os.ReadFile(filepath.Join(dir, "keep", "kept.json")); err == nil {
		_ = json.Unmarshal(data, &saved) // a name that is missing gets its error below
	}
	in.kept = map[string]string{}
	for _, name := range names {
		each, ok := saved[name]
		if !ok {
			return errors.New("--keep needs the variables of a live notebook, and these have gone; use --include for the data's file")
		} else if each.Error != "" {
			return fmt.Errorf("--keep %s: %s", name, each.Error)
		}
		path := "reprobox-kept/" + each.File
		each.Part["type"], each.Part["count"], each.Part["file"] = "kept", 1, path
		recipe, _ := json.Marshal(map[string]any{"values": map[string]any{name: []any{each.Part}}})
		in.kept[path], in.modules = filepath.Join(dir, "keep", each.File), append(in.modules, each.Modules...)
		in.standIns = append(in.standIns, schemas.StandIn{
			Kind: schemas.KeptValue, Name: name, Cell: each.Cell, Line: each.Line, Summary: "its real value, in " + path, Real: []string{}, Recipe: recipe,
		})
	}
	return nil
}
