package shrink

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file replaces synthetic data with literals, so that a script needs no data generator.

// maxStyles bounds the styles that a run's suggestions can name.
const maxStyles = 8

// hasStandIns reports whether the code uses synthetic data. Empty folders do not count.
func (s *shrinker) hasStandIns() bool {
	return slices.ContainsFunc(s.best.StandIns, func(each schemas.StandIn) bool { return each.Kind != schemas.FileStandIn || each.Bytes > 0 })
}

// useLiterals tries the simplest literals first. If none can replace the call that reads a file, it tries a short file.
func (s *shrinker) useLiterals(ctx context.Context) error {
	key := fmt.Sprint("literals ", len(s.best.StandIns))
	if !s.hasStandIns() || s.needed[key] || !s.mayTrace() {
		return nil
	}
	s.needed[key] = true
	suggestions, err := s.trace(ctx, nil)
	if err != nil {
		return err
	}
	for _, kind := range []string{trial.ForRead, trial.ForFile} {
		// A literal would hide a bug in the function that reads the file.
		if kind == trial.ForRead && !s.mayRewrite() {
			continue
		}
		for style := range maxStyles {
			if code := s.withLiterals(suggestions, kind, style); code != nil {
				if ok, err := s.try(ctx, candidate{code: code, changesData: true}, nil); ok || err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// withLiterals returns the best code with the suggestions of one style applied, or nil if none applies. kind is the kind of suggestion to
// prefer for a file.
func (s *shrinker) withLiterals(suggestions []trial.Suggestion, kind string, style int) *trial.Code {
	code, edits, imports := editable(s.best), map[sourceID][]pysource.Edit{}, map[sourceID][]string{}
	// A file whose read was not replaced with a literal can still be shortened.
	for _, wanted := range []string{trial.ForStatement, kind, trial.ForFile} {
		for _, each := range suggestions {
			at := slices.IndexFunc(each.Variants, func(v trial.Variant) bool { return v.Style == style && (v.IsWhole || s.mayRewrite()) })
			isFor := func(standIn schemas.StandIn) bool {
				return standIn.Name == each.Name && standIn.Line == each.Line && standIn.Kind != schemas.KeptValue
			}
			standIn := slices.IndexFunc(s.best.StandIns, isFor)
			if each.Kind != wanted || at < 0 || standIn < 0 {
				continue
			}
			variant := each.Variants[at]
			if t, span, ok := s.placeOf(each, s.best.StandIns[standIn]); ok {
				if edit := (pysource.Edit{Span: span, Text: variant.Code}); !overlaps(edits[t], edit) {
					edits[t], imports[t] = append(edits[t], edit), append(imports[t], variant.Imports...)
				}
			} else if each.Kind == trial.ForFile && slices.ContainsFunc(code.StandIns, isFor) {
				code.Files = append(code.Files, schemas.File{Path: each.Name, Kind: schemas.DataFile, Size: int64(len(variant.Code))})
				code.Modules[each.Name] = []byte(variant.Code)
			} else {
				continue
			}
			code.StandIns = slices.DeleteFunc(code.StandIns, isFor)
		}
	}
	if len(code.StandIns) == len(s.best.StandIns) || kind == trial.ForRead && len(edits) == 0 {
		return nil
	}
	modules := s.addImports(edits, imports)
	return withImports(withEdits(code, edits), modules)
}

// placeOf returns the code that a suggestion replaces.
func (s *shrinker) placeOf(each trial.Suggestion, standIn schemas.StandIn) (sourceID, pysource.Span, bool) {
	for number, t := range userSources(s.best) {
		if each.Kind == trial.ForRead && each.Text == number {
			return t, pysource.Span{Start: each.Start, End: each.End}, 0 <= each.Start && each.Start < each.End && each.End <= len(s.outlines[t].Code)
		}
		if holder, ok := s.outlines.statementAt(t, standIn.Line); each.Kind == trial.ForStatement && t.has(standIn) && ok {
			return t, s.outlines.span(t, holder), true
		}
	}
	return sourceID{}, pysource.Span{}, false
}

var firstImport = regexp.MustCompile(`(?m)^(import |from [a-zA-Z])`)

// addImports adds edits that insert the missing import lines before the first existing import. It returns the modules that all the lines
// name.
func (s *shrinker) addImports(edits map[sourceID][]pysource.Edit, imports map[sourceID][]string) (modules []string) {
	added := map[sourceID][]string{}
	for _, t := range userSources(s.best) {
		// A cell can use the imports of earlier cells.
		before := slices.DeleteFunc(userSources(s.best), func(other sourceID) bool { return other.module != t.module || other.cell > t.cell })
		home := t
		if at := slices.IndexFunc(before, func(other sourceID) bool { return firstImport.MatchString(other.in(s.best)) }); at >= 0 {
			home = before[at]
		}
		for _, line := range imports[t] {
			modules = append(modules, strings.Fields(strings.TrimPrefix(line, "import"))...)
			has := func(other sourceID) bool { return slices.Contains(strings.Split(other.in(s.best), "\n"), line) }
			if !slices.ContainsFunc(before, has) && !slices.Contains(added[home], line) {
				added[home] = append(added[home], line)
			}
		}
	}
	for t, lines := range added {
		var start int
		if found := firstImport.FindStringIndex(t.in(s.best)); found != nil {
			start = found[0]
		}
		if edit := (pysource.Edit{Span: pysource.Span{Start: start, End: start}, Text: strings.Join(lines, "\n") + "\n"}); !overlaps(edits[t], edit) {
			edits[t] = append(edits[t], edit)
		}
	}
	return modules
}
