package bisect

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file shows how the traceback's functions differ across a boundary, from the two wheels. The
// answer stands without it, so whatever cannot be read in time is left out.

const (
	functionsTimeout = 20 * time.Second
	maxFunctions     = 8
	maxSourceBytes   = 4 << 20
)

func (inv *investigation) changedFunctions(ctx context.Context, outcome conclusion) []schemas.FunctionChange {
	spans := spansOf(outcome)
	if spans == nil || inv.options.reader == nil {
		return nil
	}
	s := spans[0]
	frames := inv.framesIn(s)
	if frames == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, functionsTimeout)
	defer cancel()
	older, newer := inv.wheelOf(ctx, s.name, s.older.version), inv.wheelOf(ctx, s.name, s.newer.version)
	if older == nil || newer == nil {
		return nil
	}
	var wanted []pyreader.Function
	for _, frame := range frames {
		each := pyreader.Function{File: frame.File, Line: frame.Line, InOlder: s.fix, Older: readSource(older, frame.File), Newer: readSource(newer, frame.File)}
		if each.Older != nil && each.Newer != nil {
			wanted = append(wanted, each)
		}
	}
	changes, _ := inv.options.reader.Compare(ctx, wanted)
	return changes[:min(len(changes), maxFunctions)]
}

// framesIn returns the failing end's frames that are in a span's package, the innermost first.
func (inv *investigation) framesIn(s span) (frames []schemas.Frame) {
	const most = 30
	failure, p := s.failing().answer.run.Failure, findPackage(inv.code, s.name)
	if failure == nil || p == nil || inv.code.Symptom.Compares() {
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

func (inv *investigation) wheelOf(ctx context.Context, name, version string) fs.FS {
	releases, _ := inv.catalog.releases(ctx, name)
	for _, release := range releases {
		if pep440.Same(release.Label, version) && release.Listed(name) {
			files, _ := inv.catalog.world.Wheel(ctx, name, release.Release)
			return files
		}
	}
	return nil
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
