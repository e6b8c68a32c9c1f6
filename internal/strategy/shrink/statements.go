package shrink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/schemas"
)

// deleteSlowCells runs first, since a slow cell slows down every trial that keeps it.
func (s *shrinker) deleteSlowCells(ctx context.Context) error {
	for _, cut := range slowcells.Cuts(ctx, s.best) {
		var cells []sourceID
		for _, number := range cut.Cells {
			cells = append(cells, sourceID{cell: number})
		}
		if fails, err := s.try(ctx, candidate{code: withoutCells(s.best, cells)}, nil); fails || err != nil {
			return err
		}
	}
	return nil
}

// deleteTimers replaces each %time with its statement, so that later steps can see which variables it reads.
func (s *shrinker) deleteTimers(ctx context.Context) error {
	edits := map[sourceID][]pysource.Edit{}
	for t, each := range s.outlines {
		for _, magic := range each.Magics {
			if statement := magic.TimedStatement(); statement != "" {
				edits[t] = append(edits[t], pysource.Edit{Span: magic.Span, Text: statement})
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	code := editable(s.best)
	isInsideMagic := func(f schemas.Frame) bool { return f.Cell != 0 && f.Function == "<module>" && f.Code == "" }
	code.Failure.Frames = slices.DeleteFunc(slices.Clone(code.Failure.Frames), isInsideMagic)
	_, err := s.try(ctx, candidate{code: withEdits(code, edits)}, nil)
	return err
}

// deleteUnrelated tries to delete, all at once, the top-level statements that the failure does not seem to depend on.
func (s *shrinker) deleteUnrelated(ctx context.Context) error {
	return s.keepRelated(ctx, newLevel(s.best, s.outlines, 0))
}

func (s *shrinker) keepRelated(ctx context.Context, l *level) error {
	kept := l.related()
	removed := l.allBut(append(kept, l.neededBy(s.needed)...), true)
	if len(removed) == 0 || len(kept) == 0 && l.indent == 0 {
		return nil
	}
	_, err := s.try(ctx, candidate{code: withoutStatements(s.best, s.outlines, removed)}, nil)
	return err
}

// deleteStatements works from the top level inwards, through the cells and the local modules. A statement is kept as long as another kept
// statement reads its variable.
func (s *shrinker) deleteStatements(ctx context.Context) error {
	for indent, isDeeper := 0, true; isDeeper; indent, isDeeper = s.nextIndent(indent) {
		if err := s.keepRelated(ctx, newLevel(s.best, s.outlines, indent)); err != nil {
			return err
		}
		code, outlines := s.best, s.outlines
		l := newLevel(code, outlines, indent)
		needed := l.neededBy(s.needed)
		optional := l.allBut(needed, false)
		err := deleteMost(ctx, s, optional, func(removed []*statement) candidate {
			kept := slices.DeleteFunc(slices.Clone(optional), func(each *statement) bool { return slices.Contains(removed, each) })
			return candidate{code: withoutStatements(code, outlines, l.allBut(append(kept, needed...), false))}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shrinker) nextIndent(indent int) (int, bool) {
	var deeper []int
	for _, t := range userSources(s.best) {
		for _, each := range s.outlines[t].Statements {
			if each.Indent > indent {
				deeper = append(deeper, each.Indent)
			}
		}
	}
	if deeper == nil {
		return 0, false
	}
	return slices.Min(deeper), true
}

// key depends on the statement's first line, so a statement that has been shortened is tried again.
func (s *statement) key() string {
	return fmt.Sprint("statement", s.source, strings.TrimSpace(s.firstLine))
}
