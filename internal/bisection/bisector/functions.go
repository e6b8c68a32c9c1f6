package bisector

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

const (
	functionsTimeout = 20 * time.Second
	maxFunctions     = 8
	maxSourceBytes   = 4 << 20
)

// changedFunctions starts comparing the traceback's functions in the two wheels of a boundary, and returns a function that waits for the
// result. The comparison is optional, so whatever cannot be read in time is left out.
func changedFunctions(ctx context.Context, q *question.Question, reader *pyreader.Reader, s conclude.Span) func() []schemas.FunctionChange {
	frames := framesIn(q.Code, s)
	if frames == nil {
		return func() []schemas.FunctionChange { return nil }
	}
	releases, done := q.Catalog.Releases(s.Name), make(chan []schemas.FunctionChange, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, functionsTimeout)
		defer cancel()
		wheelOf := func(version string) (files fs.FS) {
			if at := axis.Position(releases, version); at != axis.None && releases[at].Listed(s.Name) {
				files, _ = q.Catalog.Wheel(ctx, s.Name, releases[at].Release)
			}
			return files
		}
		done <- compareFunctions(ctx, reader, frames, s.Fix, wheelOf(s.Older.Version), wheelOf(s.Newer.Version))
	}()
	return func() []schemas.FunctionChange { return <-done }
}

func compareFunctions(ctx context.Context, reader *pyreader.Reader, frames []schemas.Frame, inOlder bool, older, newer fs.FS) []schemas.FunctionChange {
	if older == nil || newer == nil {
		return nil
	}
	var wanted []pyreader.Function
	for _, frame := range frames {
		each := pyreader.Function{File: frame.File, Line: frame.Line, InOlder: inOlder, Older: readSource(older, frame.File), Newer: readSource(newer, frame.File)}
		if each.Older != nil && each.Newer != nil {
			wanted = append(wanted, each)
		}
	}
	changes, _ := reader.Compare(ctx, wanted)
	return changes[:min(len(changes), maxFunctions)]
}

// framesIn returns the failing end's frames that are in a span's package, the innermost first.
func framesIn(code *trial.Code, s conclude.Span) (frames []schemas.Frame) {
	const most = 30
	failure, p := s.Failing().Result.Run.Failure, code.Package(s.Name)
	if failure == nil || p == nil || code.Symptom.Compares() {
		return nil
	}
	for _, frame := range slices.Backward(failure.Frames) {
		module, isPython := strings.CutSuffix(frame.File, ".py")
		if isPython && !trial.IsUsers(frame) && site.Provides(p.Modules, strings.ReplaceAll(module, "/", ".")) && len(frames) < most {
			frames = append(frames, frame)
		}
	}
	return frames
}

func readSource(wheel fs.FS, name string) []byte {
	file, err := wheel.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSourceBytes))
	if err != nil {
		return nil
	}
	return data
}
