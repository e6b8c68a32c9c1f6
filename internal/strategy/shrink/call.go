package shrink

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file extracts the failing library call into a script that has none of the reporter's code.

// The number of suggested scripts to try: for a project, and for code that can also be shrunk in other ways.
const (
	maxProjectCalls = 10
	maxCalls        = 5
)

// isProject reports whether the code is more than a notebook or a script.
func (s *shrinker) isProject() bool { return s.best.IsProject() }

func lastUserFrame(failure *schemas.Failure) int {
	if failure != nil {
		for at, frame := range slices.Backward(failure.Frames) {
			if trial.IsUsers(frame) {
				return at
			}
		}
	}
	return -1
}

// libraryEntry names the library function that the user's code called, if the failure came from one.
func libraryEntry(failure *schemas.Failure) string {
	if at := lastUserFrame(failure) + 1; at > 0 && at < len(failure.Frames) && failure.Kind == schemas.Exception {
		return path.Base(failure.Frames[at].File) + " " + failure.Frames[at].Function
	}
	return ""
}

// raisedByUser reports whether a failure comes from a raise statement in the user's code.
func raisedByUser(failure schemas.Failure) bool {
	at := lastUserFrame(&failure)
	return at >= 0 && at == len(failure.Frames)-1 && strings.HasPrefix(failure.Frames[at].Code, "raise")
}

var checksValues = regexp.MustCompile(`(?i)assert|testing|unittest|^_?pytest`)

// isInLibraryCode is false for a failure in the user's code, or in an assertion helper that the user's code calls.
func isInLibraryCode(failure schemas.Failure) bool {
	below := failure.Frames[lastUserFrame(&failure)+1:]
	return len(below) > 0 && !checksValues.MatchString(below[0].File+" "+below[0].Function)
}

// libraryFailure returns the failure that a library may have raised: the bundle's failure, or its cause if the user's code wrapped it. It
// returns nil if there is no library call to extract.
func libraryFailure(code *trial.Code) *schemas.Failure {
	failure := code.Failure
	for raisedByUser(failure) && len(failure.Causes) > 0 {
		cause := failure.Causes[0]
		failure = schemas.Failure{Kind: schemas.Exception, Type: cause.Type, Module: cause.Module, Message: cause.Message, Frames: cause.Frames, Causes: failure.Causes[1:]}
	}
	if code.Symptom != nil || failure.Kind == schemas.Hang || raisedByUser(failure) || lastUserFrame(&failure) < 0 {
		return nil
	}
	return &failure
}

func (s *shrinker) extractCallIf(isWorthIt func() bool) step {
	return func(ctx context.Context) error {
		failure := libraryFailure(s.best)
		if s.triedCall || failure == nil || !s.mayRewrite() || !isWorthIt() {
			return nil
		}
		scripts, err := s.scriptsOfCall(ctx, failure)
		if err != nil {
			return err
		}
		// A project may hide its call from the trace, for example by rewriting a module, so try again once it is smaller.
		s.triedCall = len(scripts) > 0 || !s.isProject()
		limit := maxProjectCalls
		if !s.isProject() && !s.hasStandIns() {
			scripts = slices.DeleteFunc(scripts, func(script trial.Variant) bool { return strings.Count(script.Code, "\n") >= s.extent().Lines })
			limit = maxCalls
		}
		for _, script := range scripts[:min(len(scripts), limit)] {
			read, err := s.python.Read(ctx, script.Code)
			if err != nil {
				return err
			}
			if !read[0].Parsed || len(read[0].Statements) == 0 {
				continue
			}
			last := read[0].Statements[len(read[0].Statements)-1]
			code := withImports(asScript(s.best, script.Code, last.Line, reworded(*failure, script.Renamed)), read[0].Imports)
			if s.isCall, err = s.try(ctx, candidate{code: code, changesData: true}, nil); s.isCall || err != nil {
				return err
			}
		}
		return nil
	}
}

// reworded returns a copy of a failure in whose messages the keys of renamed are replaced with their values.
func reworded(failure schemas.Failure, renamed map[string]string) *schemas.Failure {
	var pairs []string
	for _, old := range slices.Backward(slices.Sorted(maps.Keys(renamed))) { // a string comes before its own prefixes
		pairs = append(pairs, old, renamed[old])
	}
	replacer := strings.NewReplacer(pairs...)
	failure.Message, failure.Causes = replacer.Replace(failure.Message), slices.Clone(failure.Causes)
	for i, cause := range failure.Causes {
		failure.Causes[i].Message = replacer.Replace(cause.Message)
	}
	return &failure
}

var importsLibrary = regexp.MustCompile(`^(import|from) \w`)

// scriptsOfCall returns scripts that may fail as the library does, the simplest first.
func (s *shrinker) scriptsOfCall(ctx context.Context, failure *schemas.Failure) (scripts []trial.Variant, err error) {
	frame := failure.Frames[lastUserFrame(failure)]
	t, _ := sourceOf(s.best, frame)
	holder, ok := s.outlines.statementAt(t, frame.Line)
	if !ok {
		return nil, nil
	}
	if source := s.outlines[t].Text(s.outlines.span(t, holder)); importsLibrary.MatchString(source) {
		return []trial.Variant{{Code: source + "\n"}}, nil
	}
	if !s.mayTrace() {
		return nil, nil
	}
	suggestions, err := s.trace(ctx, failure)
	// Use the last suggestion, since the code may have recovered from earlier errors in the same statement.
	for _, each := range slices.Backward(suggestions) {
		if each.Kind != trial.ForCall {
			continue
		}
		for _, variant := range each.Variants {
			if variant.StepsBack == 0 || s.passing != nil {
				scripts = append(scripts, variant)
			}
		}
		break
	}
	return scripts, err
}

// asScript returns code with one cell, which fails at the given line. It copies only the fields that describe the machine and the
// libraries.
func asScript(code *trial.Code, script string, line int, failure *schemas.Failure) *trial.Code {
	own := schemas.Frame{File: "<cell 1>", Cell: 1, Line: line, Statement: line, Function: "<module>", Code: strings.TrimSpace(strings.Split(script, "\n")[line-1])}
	d := schemas.Description{
		Created: code.Created, Tool: code.Tool, Source: schemas.Source{Kind: schemas.SourceCells, Name: "reproduction.py"}, WorkDir: "/work",
		Fingerprint: code.Fingerprint, Conda: code.Conda, Environment: code.Environment, HashSeed: code.HashSeed, Authors: code.Authors,
		Variables: []schemas.Variable{}, Diagnosis: []schemas.Diagnosis{},
		Failure: schemas.Failure{
			Kind: failure.Kind, Type: failure.Type, Module: failure.Module, Message: failure.Message, Cell: 1, MissingModule: failure.MissingModule,
			Frames: append([]schemas.Frame{own}, failure.Frames[lastUserFrame(failure)+1:]...), Definitions: failure.Definitions,
		},
	}
	for _, cause := range failure.Causes {
		if !slices.ContainsFunc(cause.Frames, trial.IsUsers) {
			d.Failure.Causes = append(d.Failure.Causes, cause)
		}
	}
	belongsToProject := func(name string) bool {
		p := code.Package(name)
		return p != nil && (p.BundledIn != "" || p.Origin != nil && p.Origin.Kind == "editable")
	}
	d.Packages = slices.DeleteFunc(slices.Clone(code.Packages), func(p schemas.Package) bool { return belongsToProject(p.Name) })
	d.Conflicts = slices.DeleteFunc(slices.Clone(code.Conflicts), func(c schemas.Conflict) bool { return belongsToProject(c.Package) || belongsToProject(c.Requires) })
	// A library may need a package that only the project declared as a dependency.
	for i, p := range d.Packages {
		if p.Use == schemas.Dependency && !slices.ContainsFunc(d.Packages, func(other schemas.Package) bool { _, ok := other.Requires[p.Name]; return ok }) {
			d.Packages[i].Use = schemas.Loaded
		}
	}
	if code.LastGood != nil {
		d.LastGood = new(*code.LastGood)
		d.LastGood.Packages = maps.Clone(d.LastGood.Packages)
		maps.DeleteFunc(d.LastGood.Packages, func(name, _ string) bool { return belongsToProject(name) })
	}
	d.Hub = slices.DeleteFunc(slices.Clone(code.Hub), func(r schemas.HubRepository) bool { return !strings.Contains(script, r.Name) })
	d.Downloads = slices.DeleteFunc(slices.Clone(code.Downloads), func(each schemas.Download) bool { return !strings.Contains(script, each.URL) })
	d.Notes = slices.DeleteFunc(slices.Clone(code.Notes), func(n schemas.Note) bool { return n.Kind != schemas.NoteMaskedData && n.Kind != schemas.NoteFromText })
	return &trial.Code{Description: d, Cells: []schemas.Cell{{Number: 1, Source: script, Code: script, Outcome: schemas.CellFailed}}, Modules: map[string][]byte{}}
}
