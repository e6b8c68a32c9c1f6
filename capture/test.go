package capture

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// Test bundles one failed test from the journal of a pytest session. args are the pytest arguments that run only that test.
func Test(ctx context.Context, dir, id string, args []string, options Options) (*schemas.Captured, error) {
	session, err := journal.Read(dir)
	if err != nil {
		return nil, err
	}
	var found journal.Innermost
	if len(session.Cells) == 1 {
		found = session.Ignored(1, &schemas.Failure{Test: id})
	}
	if found.Failure == nil || found.Test != id {
		return nil, fmt.Errorf("%w in the journal under the name %s", ErrNoFailure, id)
	}
	found.Ignored = false
	// Given a folder, pytest loads its conftest.py before it collects anything.
	if inConftest(found.Failure) {
		found.Test = conftest
	}
	request, err := prepare(options, session.WorkDir)
	if err != nil {
		return nil, err
	}
	request.test, request.testArgs = id, args
	// The rest of the id may contain data, so maskNames adds it after masking.
	session.Cells[0].Source, session.Cells[0].Code, session.Source.Name = request.testCommand("")
	return request.pack(ctx, session, found)
}

// testCommand returns the cell and the command line that run some tests in the bundled test's file.
// inFile is the part of the test id after the file name, or "" for the whole file.
func (r *request) testCommand(inFile string) (source, code, line string) {
	args := slices.Clone(r.testArgs)
	args[len(args)-1] = fileOfTest(args[len(args)-1]) + inFile
	cell := invocation.ModuleProgram("pytest", args).Cells[0]
	return cell.Source, cell.Code, invocation.CommandLine("pytest", args)
}

const conftest = "conftest.py"

// inConftest reports whether a failure came from the import of a conftest.py.
func inConftest(failure *schemas.Failure) bool {
	return !strings.Contains(failure.Test, ".py") && slices.ContainsFunc(failure.Frames, func(frame schemas.Frame) bool {
		return filepath.Base(frame.File) == conftest && frame.Function == "<module>"
	})
}

// addTestFiles adds the files other than Python modules from which pytest collected tests, such as a README with doctests.
// pytest stops if a file in its arguments is missing.
func (u *userCode) addTestFiles(cell int) {
	files := map[string]bool{}
	for id := range u.session.TestOutcomes(cell) {
		if file := fileOfTest(id); filepath.Ext(file) != ".py" && filepath.Ext(file) != ".ipynb" { // a notebook contains outputs, which may be private
			files["/"+file] = true
		}
	}
	for _, name := range u.reads.opened {
		gathered := slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(file string) bool { return strings.HasSuffix(filepath.ToSlash(name), file) })
		if info, err := os.Stat(name); gathered && err == nil && info.Size() <= maxScriptBytes && u.mayBundle(name, true) && !u.others.hasFile(name) {
			u.project[name] = projectFile{role: schemas.ScriptRole, source: name}
		}
	}
}

// otherTests identifies what a pytest session loaded and read for tests other than the bundled test.
type otherTests struct {
	// own is the bundled test's id. It is empty if the bundle covers the whole session.
	own   string
	files []string
}

func findOtherTests(session *journal.Session, own string) otherTests {
	others := otherTests{own: own}
	if own == "" {
		return others
	}
	for id := range session.TestOutcomes(1) {
		if file := fileOfTest(id); file != fileOfTest(own) && filepath.Base(file) != conftest && filepath.Base(file) != "__init__.py" {
			others.files = append(others.files, file)
		}
	}
	others.files = slices.Compact(slices.Sorted(slices.Values(others.files)))
	return others
}

func fileOfTest(id string) string {
	file, _, _ := strings.Cut(id, "::")
	return file
}

func (o otherTests) hasFile(name string) bool {
	return slices.ContainsFunc(o.files, func(file string) bool { return strings.HasSuffix(filepath.ToSlash(name), "/"+file) })
}

func (o otherTests) ownsRead(read schemas.JournalRead) bool {
	return o.own != "" && read.Test != "" && read.Test != o.own && !read.Ran || read.Ran && o.hasFile(read.Path)
}
