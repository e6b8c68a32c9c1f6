package shrink

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/schemas"
)

var importsFrom = regexp.MustCompile(`(?m)^from \.*([\w.]+) import (\*|\w+(, \w+)*)[ \t]*$`)

// inlineModules replaces the import of a local module with the module's remaining code, once the code is short.
func (s *shrinker) inlineModules(ctx context.Context) error {
	for s.extent().Lines <= longLines {
		c, key := s.nextInlining()
		if c == nil {
			break
		}
		s.needed[key] = true
		if _, err := s.try(ctx, *c, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *shrinker) nextInlining() (_ *candidate, key string) {
	for _, t := range userSources(s.best) {
		source := t.in(s.best)
		for _, found := range importsFrom.FindAllStringSubmatchIndex(source, -1) {
			file := "/" + strings.ReplaceAll(source[found[2]:found[3]], ".", "/") + ".py"
			at := slices.IndexFunc(s.best.Files, func(f schemas.File) bool { return f.IsPython() && strings.HasSuffix("/"+f.Path, file) })
			if at < 0 {
				continue
			}
			module := sourceID{module: s.best.Files[at].Path}
			failsOnImport := slices.ContainsFunc(s.best.Failure.Frames, func(f schemas.Frame) bool { return module.holds(f) && f.Function == "<module>" })
			if key = "inline " + module.module; !s.needed[key] && !failsOnImport && module != t {
				return new(s.inlined(t, module, pysource.Span{Start: found[0], End: found[1]})), key
			}
		}
	}
	return nil, ""
}

func (s *shrinker) inlined(t, module sourceID, place pysource.Span) candidate {
	before := strings.Count(t.in(s.best)[:place.Start], "\n")
	code := withEdits(s.best, map[sourceID][]pysource.Edit{t: {{Span: place, Text: module.in(s.best)}}})
	editFrames(&code.Failure, func(frame *schemas.Frame) {
		if !module.holds(*frame) {
			return
		}
		frame.Line, frame.Statement = frame.Line+before, frame.Statement+before
		if frame.File, frame.Cell, frame.Local = t.module, t.cell, t.cell == 0; t.cell != 0 {
			frame.File = fmt.Sprintf("<cell %d>", t.cell)
		}
	})
	return candidate{code: withoutInputs(code, []string{module.module})}
}
