package shrink

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file follows variables from statement to statement. That only chooses the trials: a statement can matter in ways that no name shows.

// statement is one in a text, with the variables of all that is inside it.
type statement struct {
	text text
	pysource.Statement
	firstLine string
	// reads leaves out the variables that it has set before it reads them.
	binds, reads, changes []string
	hasEffect             bool
	// isDeferred means that its body runs later. mayNotRun means that it has branches, or that its cell failed for the reporter.
	isDeferred, mayNotRun bool
	holdsFailure          bool
}

// level is the statements that have one indentation, in the order of the texts.
type level struct {
	indent     int
	statements []*statement
	// outerReads are the variables that the statements around those read, and the symptom.
	outerReads []string
	// watched is the cell that a symptom without a subject is about, or zero.
	watched int
}

var startsDefinition = regexp.MustCompile(`^\s*(@|def |async def |class )|\blambda\b`)

var isConditional = regexp.MustCompile(`^\s*(if|for|while|try|match)\b`)

func newLevel(code *trial.Code, o outlines, indent int) *level {
	l := &level{indent: indent}
	for _, t := range usersTexts(code) {
		statements, lines := o[t].Statements, strings.Split(o[t].Code, "\n")
		if !o[t].Parsed && o.liveLines(t) > 0 { // it goes whole or not at all
			statements = []pysource.Statement{{First: 1, Last: len(lines), Line: 1}}
		}
		var own []*statement
		for _, each := range statements {
			if each.Indent == indent && !each.Pass {
				s := &statement{text: t, Statement: each, firstLine: lines[each.First-1], holdsFailure: holdsFailure(code, t, each)}
				s.isDeferred = startsDefinition.MatchString(s.firstLine)
				s.mayNotRun = isConditional.MatchString(s.firstLine) || t.cell != 0 && t.cell < len(code.Cells) && code.Cells[t.cell-1].Outcome != schemas.CellOK
				own = append(own, s)
			}
		}
		l.addFlows(t, own, o[t].Flows)
		l.statements = append(l.statements, own...)
	}
	if symptom := code.Symptom; symptom != nil && (symptom.Kind == schemas.Expectation || symptom.Kind == schemas.Value) {
		for _, t := range usersTexts(code) {
			l.outerReads = append(l.outerReads, qualify(t, pysource.Words(symptom.Subject))...)
		}
	} else if symptom != nil {
		l.watched = len(code.Cells)
	}
	return l
}

func holdsFailure(code *trial.Code, t text, s pysource.Statement) bool {
	return slices.ContainsFunc(slices.Concat(code.Failure.Frames, code.Failure.Outermost().Frames), func(frame schemas.Frame) bool {
		return t.holds(frame) && s.First <= frame.Line && frame.Line <= s.Last
	})
}

// addFlows gives each flow to the statement that it is in. Both lists are in the order of their lines.
func (l *level) addFlows(t text, statements []*statement, flows []pysource.Flow) {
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

// qualify tells one module's variables from another's. The cells share theirs, and attributes belong to no text.
func qualify(t text, names []string) []string {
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
		text  text
		block int
	}
	isOver := map[place]bool{}
	for _, s := range l.statements {
		block := place{s.text, s.Block}
		if s.holdsFailure || s.text.cell == l.watched && l.watched != 0 || s.hasEffect && !isOver[block] {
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

// allBut returns the statements that can go if some stay, with the failing ones and those that set what these read.
// withChanges also keeps those that may change such a variable on the way.
func (l *level) allBut(kept []*statement, withChanges bool) []*statement {
	end, position := len(l.statements), map[*statement]int{}
	for at, s := range l.statements {
		if position[s] = at; s.holdsFailure {
			kept = append(slices.Clip(kept), s)
			if !s.isDeferred && l.indent == 0 && s.text.cell != 0 {
				end = at
			}
		}
	}
	// Of a function that does not fail, the caller is likely to need the value.
	for _, s := range l.statements {
		failsBeside := func(other *statement) bool {
			return other.holdsFailure && other.text == s.text && other.Block == s.Block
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

// definersOf returns for each variable the nearest statement before a position that sets it anew.
func (l *level) definersOf(names []string, before int, withChanges bool) (found []*statement) {
	for _, name := range names {
		if isAttribute(name) {
			for _, s := range l.statements {
				// Any module or class may be the one that is meant. No code reads a cell's variable as an attribute.
				if withChanges && slices.Contains(s.binds, name) && (s.text.cell == 0 || s.Indent > 0) {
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
