package shrink

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// maxParts is how many of a failing statement's expressions are tried in its place.
const maxParts = 3

// cut is one or more pysource.Cuts that are applied together.
type cut struct {
	name  string
	edits map[sourceID][]pysource.Edit
}

func (c *cut) key() string { return c.name }

func newCut(t sourceID, o outlines, found pysource.Cut) *cut {
	name := fmt.Sprint(found.Kind, t, found.Words, o[t].Text(found.Edits[0].Span))
	return &cut{name: name, edits: map[sourceID][]pysource.Edit{t: found.Edits}}
}

// namedCuts has one cut for each name, in insertion order.
type namedCuts []*cut

// add skips an edit that overlaps another edit with the same name.
func (cuts *namedCuts) add(name string, t sourceID, edits ...pysource.Edit) {
	at := slices.IndexFunc(*cuts, func(c *cut) bool { return c.name == name })
	if at < 0 {
		at, *cuts = len(*cuts), append(*cuts, &cut{name: name, edits: map[sourceID][]pysource.Edit{}})
	}
	own := (*cuts)[at].edits
	for _, edit := range edits {
		if !overlaps(own[t], edit) {
			own[t] = append(own[t], edit)
		}
	}
}

// withCuts applies cuts, but skips any that overlaps an earlier one.
func withCuts(code *trial.Code, cuts ...*cut) candidate {
	edits := map[sourceID][]pysource.Edit{}
	for _, each := range cuts {
		fits := true
		for t, own := range each.edits {
			fits = fits && !slices.ContainsFunc(own, func(edit pysource.Edit) bool { return overlaps(edits[t], edit) })
		}
		for t, own := range each.edits {
			if fits {
				edits[t] = append(edits[t], own...)
			}
		}
	}
	return candidate{code: withEdits(code, edits), changesData: true}
}

// tryCut tries a cut, unless it has been rejected before.
func (s *shrinker) tryCut(ctx context.Context, c *cut) (bool, error) {
	if s.needed[c.key()] {
		return false, nil
	}
	ok, err := s.try(ctx, withCuts(s.best, c), nil)
	s.needed[c.key()] = !ok && err == nil
	return ok, err
}

// keepFailingPart replaces each statement in the traceback with its failing expression. The variables that the rest of the statement read
// can then be deleted.
func (s *shrinker) keepFailingPart(ctx context.Context) error {
	if !s.mayRewrite() || s.isUserCheck() {
		return nil
	}
	for at := len(s.best.Failure.Frames) - 1; at >= 0; at-- {
		for _, each := range s.likelyParts(at) {
			if ok, err := s.tryCut(ctx, each); err != nil {
				return err
			} else if ok {
				break
			}
		}
	}
	return nil
}

// likelyParts returns cuts that reduce a frame's statement to one of its expressions. It prefers expressions that the traceback or the
// message names, shortest first. If there are none, it returns the longest expressions first.
func (s *shrinker) likelyParts(at int) (parts []*cut) {
	failure := s.best.Failure
	t, ok := sourceOf(s.best, failure.Frames[at])
	if !ok || !slices.Contains(userSources(s.best), t) {
		return nil
	}
	holder, _ := s.outlines.statementAt(t, failure.Frames[at].Line)
	named := pysource.Words(firstLine(failure.Message))
	for _, callee := range failure.Frames[at+1 : min(at+1+maxParts, len(failure.Frames))] {
		named = append(named, callee.Function[strings.LastIndexByte(callee.Function, '.')+1:])
	}
	found := slices.DeleteFunc(slices.Clone(s.outlines[t].Cuts), func(c pysource.Cut) bool { return c.Kind != pysource.Part || c.Line != holder.Line })
	isNamed := func(c pysource.Cut) bool {
		return slices.ContainsFunc(c.Words, func(word string) bool { return slices.Contains(named, word) })
	}
	if slices.ContainsFunc(found, isNamed) {
		found = slices.DeleteFunc(found, func(c pysource.Cut) bool { return !isNamed(c) })
	} else {
		found = slices.DeleteFunc(found, func(c pysource.Cut) bool { return c.IsWhole })
	}
	slices.SortStableFunc(found, func(a, b pysource.Cut) int { return len(a.Edits[0].Text) - len(b.Edits[0].Text) })
	if len(found) > 0 && !isNamed(found[0]) {
		slices.Reverse(found)
	}
	for _, each := range found[:min(len(found), maxParts)] {
		if !each.IsWhole {
			part := newCut(t, s.outlines, each)
			part.name += each.Edits[0].Text
			parts = append(parts, part)
		}
	}
	return parts
}

func firstLine(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return first
}

// cutExpressions tries the likely cuts all at once, and then the others one by one.
func (s *shrinker) cutExpressions(ctx context.Context) error {
	code := s.best
	if err := deleteMost(ctx, s, s.likelyCuts(), func(removed []*cut) candidate { return withCuts(code, removed...) }); err != nil {
		return err
	}
	for s.mayRewrite() {
		others := slices.DeleteFunc(s.otherCuts(), func(c *cut) bool { return s.needed[c.key()] })
		if len(others) == 0 {
			break
		}
		if _, err := s.tryCut(ctx, others[0]); err != nil {
			return err
		}
	}
	return nil
}

// likelyCuts returns cuts that remove unused imports, keyword arguments and columns, and that make the data small.
func (s *shrinker) likelyCuts() (cuts []*cut) {
	var subject string
	if s.best.Symptom != nil {
		subject = s.best.Symptom.Subject
	}
	all, messageWords := allText(s.best)+subject, pysource.Words(firstLine(s.best.Failure.Message))
	words := map[string]int{}
	for _, word := range pysource.Words(all) {
		words[word]++
	}
	for _, t := range userSources(s.best) {
		isUnused := func(c pysource.Cut) bool {
			inMessage := slices.Contains(messageWords, c.Words[0])
			switch c.Kind {
			case pysource.Import:
				return !inMessage && !slices.ContainsFunc(userSources(s.best), func(other sourceID) bool { return s.reads(other, c.Words[0]) }) && !strings.Contains(subject, c.Words[0])
			case pysource.Keyword:
				// A missing function never sees its arguments, so only a passing environment can show that one is unnecessary.
				inMessage = inMessage || s.passing == nil && s.best.Failure.Type == "AttributeError" && slices.Contains(messageWords, c.Words[1])
			case pysource.Column:
				return !inMessage && s.mayRewrite() && max(words[c.Words[0]], strings.Count(all, strconv.Quote(c.Words[0]))) <= 1
			}
			return !inMessage && s.mayRewrite()
		}
		for _, kind := range []string{pysource.Import, pysource.Keyword, pysource.Column} {
			byLine := map[int][]pysource.Cut{}
			for _, each := range s.outlines[t].Cuts {
				if each.Kind == kind {
					byLine[each.Line] = append(byLine[each.Line], each)
				}
			}
			for _, line := range slices.Sorted(maps.Keys(byLine)) {
				unused := slices.DeleteFunc(slices.Clone(byLine[line]), func(c pysource.Cut) bool { return !isUnused(c) })
				if kind != pysource.Keyword && len(unused) == len(byLine[line]) { // one has to stay
					unused = unused[1:]
				}
				for _, each := range unused {
					cuts = append(cuts, newCut(t, s.outlines, each))
				}
			}
		}
	}
	if s.mayRewrite() && !s.best.Symptom.IsCost() {
		cuts = append(cuts, s.dataCuts()...)
	}
	return cuts
}

func (s *shrinker) reads(t sourceID, name string) bool {
	return slices.ContainsFunc(s.outlines[t].Flows, func(flow pysource.Flow) bool { return slices.Contains(flow.Reads, name) })
}

// dataCuts returns cuts that shorten all lists of the same length together, and make all large sizes small. Equal sizes stay equal, and
// different sizes keep their order.
func (s *shrinker) dataCuts() []*cut {
	var cuts namedCuts
	var sizes []int
	s.eachCut(pysource.Size, func(_ sourceID, c pysource.Cut) {
		size, _ := strconv.Atoi(c.Words[0])
		sizes = append(sizes, size)
	})
	sizes = slices.Compact(slices.Sorted(slices.Values(sizes)))
	s.eachCut(pysource.Size, func(t sourceID, c pysource.Cut) {
		const smallest = 5
		size, _ := strconv.Atoi(c.Words[0])
		cuts.add("sizes", t, pysource.Edit{Span: c.Edits[0].Span, Text: strconv.Itoa(min(size, smallest+slices.Index(sizes, size)))})
	})
	// For each length, take the first cut that has not been rejected.
	chosen := map[string]string{}
	s.eachCut(pysource.Rows, func(t sourceID, c pysource.Cut) {
		length, _, _ := strings.Cut(c.Words[0], " ")
		if name := "rows " + c.Words[0]; !s.needed[name] && cmp.Or(chosen[length], name) == name {
			chosen[length] = name
			cuts.add(name, t, c.Edits...)
		}
	})
	return cuts
}

func (s *shrinker) eachCut(kind string, visit func(sourceID, pysource.Cut)) {
	for _, t := range userSources(s.best) {
		for _, each := range s.outlines[t].Cuts {
			if each.Kind == kind {
				visit(t, each)
			}
		}
	}
}

// otherCuts returns cuts that replace a compound statement with one of its blocks, remove a call from a method chain, or remove the last
// positional argument of a failing call.
func (s *shrinker) otherCuts() (cuts []*cut) {
	frames := s.best.Failure.Frames
	isIn := func(t sourceID, first, last int) bool {
		return slices.ContainsFunc(frames, func(f schemas.Frame) bool { return t.holds(f) && first <= f.Line && f.Line <= last })
	}
	isCalled := func(c pysource.Cut) bool {
		return slices.ContainsFunc(frames, func(f schemas.Frame) bool { return strings.HasSuffix("."+f.Function, "."+c.Words[0]) })
	}
	s.eachCut(pysource.Branch, func(t sourceID, c pysource.Cut) {
		if whole, _ := s.outlines.statementAt(t, c.Line); isIn(t, c.First, c.Last) || !isIn(t, whole.First, whole.Last) {
			cuts = append(cuts, newCut(t, s.outlines, c))
		}
	})
	s.eachCut(pysource.Link, func(t sourceID, c pysource.Cut) {
		if !isCalled(c) && !slices.Contains(pysource.Words(firstLine(s.best.Failure.Message)), c.Words[0]) {
			cuts = append(cuts, newCut(t, s.outlines, c))
		}
	})
	s.eachCut(pysource.Positional, func(t sourceID, c pysource.Cut) {
		if isCalled(c) {
			cuts = append(cuts, newCut(t, s.outlines, c))
		}
	})
	return cuts
}
