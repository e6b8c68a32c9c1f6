package reproduce

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
)

// This file holds a report's code as statements, and adds missing imports.

// statement is a top-level statement.
type statement struct {
	pysource.Pasted
	// cell is the same for the statements of one block or prompt.
	cell int
	// isOptional means that the statement may be output or prose, so it is not a problem if it cannot run.
	isOptional bool
	// hasFailed means that a run has shown it to fail with an error that is not the bug.
	hasFailed bool
}

// program is the code of a report, as far as it has been repaired.
type program struct {
	statements []statement
	// added maps names to the import statements that are added for them. The statement is empty for a name that comes from an `import *`.
	added map[string]string
	// guessed lists the added names that were found by searching the libraries, and not by a convention such as np.
	guessed []string
	// expectation is what --expect reads after the code, or nil.
	expectation *pysource.Pasted
	// tests are the test functions for which a call was added.
	tests []string
	// showsWarnings means that the bug is a warning that Python hides by default.
	showsWarnings bool
}

const (
	maxSnippets     = 400
	maxSnippetBytes = 100 << 10
)

func readProgram(ctx context.Context, reader Reader, report *issuetext.Report, expect string) (*program, error) {
	snippets := slices.DeleteFunc(slices.Clone(report.Snippets), func(s issuetext.Snippet) bool {
		return len(s.Code) > maxSnippetBytes && !report.IsScript || s.Kind == issuetext.Inline && expect != ""
	})
	snippets = snippets[:min(len(snippets), maxSnippets)]
	texts := []string{expect}
	for _, snippet := range snippets {
		texts = append(texts, snippet.Code)
	}
	split, err := reader.Split(ctx, texts...)
	if err != nil {
		return nil, err
	}
	p := &program{added: map[string]string{}}
	if expect != "" {
		if len(split[0]) != 1 || !split[0][0].IsExpression {
			return nil, fmt.Errorf("--expect %q is not a Python expression", expect)
		}
		p.expectation = &split[0][0]
	}
	var cells [][]statement
	for i, snippet := range snippets {
		if cell := statementsOf(snippet.Kind, split[i+1]); cell != nil {
			cells = append(cells, cell)
		}
	}
	for i, cell := range inDependencyOrder(cells) {
		for _, each := range cell {
			each.cell = i + 1
			p.statements = append(p.statements, each)
		}
	}
	p.callTests()
	for name, attribute := range p.undefined(true) {
		if line := frameworks.Convention(name, attribute); line != "" {
			p.added[name] = line
		}
	}
	return p, nil
}

// statementsOf returns nil for a snippet that is output or prose.
func statementsOf(kind issuetext.Kind, all []pysource.Pasted) (kept []statement) {
	var acting, unread int
	defines := false
	for _, each := range all {
		defines = defines || len(each.Binds)+len(each.Imports) > 0
		if each.Unread {
			unread++
		} else if !each.IsIdle {
			acting++
		}
	}
	isProse := kind == issuetext.Unmarked || kind == issuetext.Inline
	mayBeOutput := kind == issuetext.MaybeOutput || kind == issuetext.Block && !defines && (acting == 0 || unread > acting)
	for _, each := range all {
		isOptional := mayBeOutput || isProse && (!defines || each.Unread || kind == issuetext.Inline) || each.IsIdle && kind != issuetext.Prompt
		isLiteral := each.IsIdle && len(each.Needs) == 0 && isOptional && len(all) > 1
		if !isLiteral && (!isOptional || !each.Unread) && (kind != issuetext.Unmarked || !each.IsIdle) {
			kept = append(kept, statement{Pasted: each, isOptional: isOptional})
		}
	}
	return kept
}

// inDependencyOrder moves a block before the first block that needs its names, since people often give their data last, or in a reply.
func inDependencyOrder(cells [][]statement) (ordered [][]statement) {
	bound := map[string]bool{}
	placed := make([]bool, len(cells))
	var place func(i int)
	place = func(i int) {
		placed[i] = true
		for _, name := range firstNeeds(cells[i]) {
			for j, other := range cells {
				binds := slices.ContainsFunc(other, func(s statement) bool { return !s.isOptional && slices.Contains(s.Binds, name) })
				if !bound[name] && !placed[j] && binds && !slices.Contains(firstNeeds(other), name) {
					place(j)
				}
			}
		}
		for _, each := range cells[i] {
			for _, name := range each.Binds {
				bound[name] = true
			}
		}
		ordered = append(ordered, cells[i])
	}
	for i := range cells {
		if !placed[i] {
			place(i)
		}
	}
	return ordered
}

// firstNeeds returns the names that a block reads before it sets them.
func firstNeeds(cell []statement) (names []string) {
	var bound []string
	for _, each := range cell {
		for _, name := range each.Needs {
			if !each.isOptional && !slices.Contains(bound, name) {
				names = appendNew(names, name)
			}
		}
		bound = append(bound, each.Binds...)
	}
	return names
}

// callTests adds a call of each test function that the code does not call itself, as pytest would.
func (p *program) callTests() {
	for _, test := range slices.Clone(p.statements) {
		if !test.IsTest || slices.ContainsFunc(p.statements, func(s statement) bool { return slices.Contains(s.Needs, test.Binds[0]) }) {
			continue
		}
		name := test.Binds[0]
		call := statement{Pasted: pysource.Pasted{Code: name + "()", Needs: []string{name}}, cell: p.statements[len(p.statements)-1].cell + 1}
		p.statements, p.tests = append(p.statements, call), append(p.tests, name)
	}
}

// readsInput matches code that reads arguments, environment variables, stdin or the file system, none of which the report includes.
var readsInput = regexp.MustCompile(`\b(argv|getenv|parse_args|listdir|scandir|iterdir|r?glob|exists|is_?file|is_?dir|stdin)\b|\binput\(|environ(\.get\(|\[[^]]*\]\s*([^\s=]|$))`)

func (p *program) needsInput() bool {
	return slices.ContainsFunc(p.statements, func(s statement) bool { return !s.isOptional && readsInput.MatchString(s.Code) })
}

func (p *program) clone() *program {
	copied := *p
	copied.statements, copied.added = slices.Clone(p.statements), maps.Clone(p.added)
	return &copied
}

func (p *program) hasCode() bool {
	return slices.ContainsFunc(p.statements, func(s statement) bool { return !s.Unread && (!s.IsIdle || !s.isOptional) })
}

// undefined maps each name that the code reads before setting it to an attribute that the code accesses on it, or "". Names that only
// optional statements read are included if withOptional is set, or if all other statements are imports.
func (p *program) undefined(withOptional bool) map[string]string {
	withOptional = withOptional || !slices.ContainsFunc(p.statements, func(s statement) bool { return !s.isOptional && len(s.Imports) == 0 })
	names, bound := map[string]string{}, map[string]bool{}
	note := func(each pysource.Pasted, needs []string) {
		for _, name := range needs {
			if _, isAdded := p.added[name]; !bound[name] && !isAdded && names[name] == "" {
				names[name] = each.Uses[name]
			}
		}
	}
	for _, each := range p.statements {
		if !each.isOptional || withOptional && !each.IsIdle {
			note(each.Pasted, each.Needs)
		}
		for _, name := range each.Binds {
			bound[name] = true
		}
	}
	for _, each := range p.statements {
		note(each.Pasted, each.NeedsLater)
	}
	if p.expectation != nil {
		note(*p.expectation, p.expectation.Needs)
	}
	return names
}

// imports returns the top-level modules outside the standard library that the code imports, in its order.
func (p *program) imports() (modules []string) {
	var all []string
	for _, each := range p.statements {
		all = append(all, each.Imports...)
	}
	for _, line := range p.addedImports() {
		all = append(all, strings.Fields(line)[1])
	}
	for _, module := range all {
		if top, _, _ := strings.Cut(module, "."); !frameworks.IsStandard(top) {
			modules = appendNew(modules, top)
		}
	}
	return modules
}

func (p *program) addedImports() []string {
	lines := appendNew(nil, slices.Collect(maps.Values(p.added))...)
	slices.SortFunc(lines, func(a, b string) int {
		if a[0] != b[0] { // `import` before `from`
			return int(b[0]) - int(a[0])
		}
		return strings.Compare(a, b)
	})
	return lines
}

func (p *program) stars() (modules []string) {
	for _, each := range p.statements {
		modules = appendNew(modules, each.Stars...)
	}
	return modules
}
