package shrink

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file tracks variables from statement to statement. That only chooses the trials, since a statement can matter in ways that its
// variables do not show.

// statement is a statement in a cell or module, with the variables of everything nested in it.
type statement struct {
	source sourceID
	pysource.Statement
	firstLine string
	// reads excludes the variables that the statement sets before it reads them.
	binds, reads, changes []string
	hasEffect             bool
	// isDeferred means that its body runs later. mayNotRun means that it has branches, or that its cell failed for the reporter.
	isDeferred, mayNotRun bool
	holdsFailure          bool
}

// level holds the statements that have the same indentation, in source order.
type level struct {
	indent     int
	statements []*statement
	// outerReads are the variables that the symptom and the statements outside this level read.
	outerReads []string
	// watched is the cell that a symptom without a subject is about, or zero.
	watched int
}

var startsDefinition = regexp.MustCompile(`^\s*(@|def |async def |class )|\blambda\b`)

var isConditional = regexp.MustCompile(`^\s*(if|for|while|try|match)\b`)

func newLevel(code *trial.Code, o outlines, indent int) *level {
	l := &level{indent: indent}
	for _, t := range userSources(code) {
		statements, lines := o[t].Statements, strings.Split(o[t].Code, "\n")
		if !o[t].Parsed && o.liveLines(t) > 0 { // code that does not parse is deleted whole or not at all
			statements = []pysource.Statement{{First: 1, Last: len(lines), Line: 1}}
		}
		var own []*statement
		for _, each := range statements {
			if each.Indent == indent && !each.Pass {
				s := &statement{source: t, Statement: each, firstLine: lines[each.First-1], holdsFailure: holdsFailure(code, t, each)}
				s.isDeferred = startsDefinition.MatchString(s.firstLine)
				s.mayNotRun = isConditional.MatchString(s.firstLine) || t.cell != 0 && t.cell < len(code.Cells) && code.Cells[t.cell-1].Outcome != schemas.CellOK
				own = append(own, s)
			}
		}
		l.addFlows(t, own, o[t].Flows)
		l.statements = append(l.statements, own...)
	}
	if symptom := code.Symptom; symptom != nil && (symptom.Kind == schemas.Expectation || symptom.Kind == schemas.Value) {
		for _, t := range userSources(code) {
			l.outerReads = append(l.outerReads, qualify(t, pysource.Words(symptom.Subject))...)
		}
	} else if symptom != nil {
		l.watched = len(code.Cells)
	}
	return l
}

func holdsFailure(code *trial.Code, t sourceID, s pysource.Statement) bool {
	return slices.ContainsFunc(slices.Concat(code.Failure.Frames, code.Failure.Outermost().Frames), func(frame schemas.Frame) bool {
		return t.holds(frame) && s.First <= frame.Line && frame.Line <= s.Last
	})
}

// addFlows adds each flow to the statement that contains it. Both lists are sorted by line.
func (l *level) addFlows(t sourceID, statements []*statement, flows []pysource.Flow) {
	for _, flow := range flows {
		for len(statements) > 0 && statements[0].Last < flow.Line {
			statements = statements[1:]
		}
		if len(statements) == 0 || flow.Line < statements[0].First {
			l.outerReads = append(l.outerReads, qualify(t, flow.Reads)...)
			continue
		}
		s := statements[0]
		for _, name := range qualify(t, flow.Reads) {
			if !slices.Contains(s.binds, name) && !slices.Contains(s.reads, name) {
				s.reads = append(s.reads, name)
			}
		}
		s.binds, s.changes = append(s.binds, qualify(t, flow.Binds)...), append(s.changes, qualify(t, flow.Changes)...)
		s.hasEffect = s.hasEffect || flow.HasEffect && (flow.Line == s.Line || !s.isDeferred)
	}
}

// qualify distinguishes the variables of different modules. All cells share one namespace, and attributes belong to no module.
func qualify(t sourceID, names []string) []string {
	qualified := slices.Clone(names)
	for i, name := range names {
		if !isAttribute(name) {
			qualified[i] = name + " " + t.module
		}
	}
	return qualified
}

func isAttribute(name string) bool { return strings.HasPrefix(name, ".") }

// related returns the statements that the failure is likely to need for other reasons than their variables.
func (l *level) related() (related []*statement) {
	type place struct {
		text  sourceID
		block int
	}
	isOver := map[place]bool{}
	for _, s := range l.statements {
		block := place{s.source, s.Block}
		if s.holdsFailure || s.source.cell == l.watched && l.watched != 0 || s.hasEffect && !isOver[block] {
			related = append(related, s)
		}
		isOver[block] = isOver[block] || s.holdsFailure && !s.isDeferred
	}
	if related == nil && l.outerReads != nil {
		return l.definersOf(l.outerReads, len(l.statements), false)
	}
	return related
}

func (l *level) neededBy(keys map[string]bool) []*statement {
	return slices.DeleteFunc(slices.Clone(l.statements), func(s *statement) bool { return !keys[s.key()] })
}

// allBut returns the statements that can be deleted if kept stays, along with the failing statements and, transitively, those that set the
// variables they read. withChanges also keeps the statements that may modify such a variable.
func (l *level) allBut(kept []*statement, withChanges bool) []*statement {
	end, position := len(l.statements), map[*statement]int{}
	for at, s := range l.statements {
		if position[s] = at; s.holdsFailure {
			kept = append(slices.Clip(kept), s)
			if !s.isDeferred && l.indent == 0 && s.source.cell != 0 {
				end = at
			}
		}
	}
	// The caller of a function that does not fail probably needs its return value.
	for _, s := range l.statements {
		failsBeside := func(other *statement) bool {
			return other.holdsFailure && other.source == s.source && other.Block == s.Block
		}
		if strings.HasPrefix(strings.TrimSpace(s.firstLine), "return ") && !slices.ContainsFunc(l.statements, failsBeside) {
			kept = append(slices.Clip(kept), s)
		}
	}
	stays := map[*statement]bool{}
	waiting := append(l.definersOf(l.outerReads, end, withChanges), kept...)
	for ; len(waiting) > 0; waiting = waiting[1:] {
		if s := waiting[0]; !stays[s] {
			stays[s] = true
			before := position[s]
			if s.isDeferred {
				before = max(before, end)
			}
			waiting = append(waiting, l.definersOf(s.reads, before, withChanges || strings.HasPrefix(s.firstLine, "from "))...)
		}
	}
	return slices.DeleteFunc(slices.Clone(l.statements), func(s *statement) bool { return stays[s] })
}

// definersOf returns, for each variable, the nearest statement before a position that overwrites it.
func (l *level) definersOf(names []string, before int, withChanges bool) (found []*statement) {
	for _, name := range names {
		if isAttribute(name) {
			for _, s := range l.statements {
				// The attribute may belong to any module or class, but a cell's variable is never read as an attribute.
				if withChanges && slices.Contains(s.binds, name) && (s.source.cell == 0 || s.Indent > 0) {
					found = append(found, s)
				}
			}
			continue
		}
		for _, s := range slices.Backward(l.statements[:before]) {
			binds := slices.Contains(s.binds, name)
			if binds && !slices.Contains(s.reads, name) && !s.mayNotRun {
				found = append(found, s)
				break
			}
			if withChanges && (binds || slices.Contains(s.changes, name) && !s.isDeferred) {
				found = append(found, s)
			}
		}
	}
	return found
}
