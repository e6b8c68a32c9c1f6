// Package export turns a bundle into files that work without reprobox: a script, a notebook, a test or a requirements file. It runs none of
// them.
package export

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/schemas"
)

// If the cells total more than denseLines, blank lines separate them.
const denseLines = 30

// Script returns one file, with PEP 723 dependencies, that `uv run` runs to the failure.
func Script(ctx context.Context, contents bundle.Contents, style Style) (File, error) {
	p, err := newProgram(ctx, contents, style, false)
	if err != nil {
		return File{}, err
	}
	body, extra := p.body()
	text := metadata(p.Description, extra) + p.heading() + body
	return File{Text: text, Extra: extra, Lines: 1 + strings.Count(body, "\n")}, nil
}

// body returns the script below its header, and any extra requirements that it needs.
func (p *program) body() (_ string, extra []string) {
	probe := p.probe()
	var codes []string
	for i, cell := range p.cells {
		code := p.inScript(cell, p.outlines[i])
		if i == len(p.cells)-1 && probe.after != "" {
			code = probe.beforeLast + p.catchingExit(cell, p.outlines[i], code) + probe.after
		}
		if code = p.seeds(cell) + code; code != "" {
			codes = append(codes, code)
		}
	}
	cells := strings.Join(codes, "")
	if strings.Count(cells, "\n") > denseLines {
		cells = strings.Join(codes, "\n")
	}
	if p.isTestFile {
		_, test, _ := strings.Cut(p.Failure.Test, "::")
		cells += fmt.Sprintf("if __name__ == \"__main__\":\n    import pytest\n    raise SystemExit(pytest.main([__file__ + %q]))\n", "::"+test)
	}
	cells = p.withPlainSeeds(cells)
	// Imports come first, unless the lines before them may change what they do.
	imports := leadingImports.FindString(cells)
	if p.style == Exact || p.setsUpImports || p.Kernel || p.helpers != nil || imports == cells || strings.Contains(imports, "__future__") {
		imports = ""
	}
	cells = p.installGuard(cells) + probe.first + cells[len(imports):]
	switch {
	case p.Kernel:
		p.addImports("sys")
		cells = "repro." + p.call("start_kernel", "sys.modules[__name__]") + "\n" + cells
	case strings.Contains(cells, "get_ipython()"):
		p.addImports("sys")
		// Later releases need a newer typing_extensions than some frameworks allow.
		extra = []string{"ipython<8.22"}
		cells = "from IPython.core.interactiveshell import InteractiveShell\n\nInteractiveShell.instance(user_module=sys.modules[__name__])\n" + cells
	case callsDisplay.MatchString(cells) && !definesDisplay.MatchString(cells):
		cells = "display = print\n" + cells
	}
	if name := p.fileName(); name != "" && strings.Contains(cells, "__file__") {
		p.addImports("os")
		cells = fmt.Sprintf("__file__ = os.path.abspath(%q)\n", name) + cells
	}
	setup, cells := p.assemble(imports, cells)
	return setup + cells, extra
}

// fileName returns the name of the file that the cells came from, or "". Files that the code writes next to it belong in the working
// folder.
func (p *program) fileName() string {
	if p.Source.Kind == schemas.SourceCells {
		return p.Source.Name
	} else if p.arguments != nil {
		return p.arguments[0]
	}
	return ""
}

var (
	callsDisplay   = regexp.MustCompile(`(^|[^.\w])display\(`)
	definesDisplay = regexp.MustCompile(`(?m)^(from .* import .*|def )\bdisplay\b`)
)

// inScript returns a cell's code for a script: unchanged if it behaves as it would in a kernel, and otherwise as a call of run_cell.
func (p *program) inScript(cell schemas.Cell, outline pysource.Outline) string {
	if cell.Outcome == schemas.CellInterrupted {
		return ""
	}
	edited := p.edit(cell, outline)
	if edited.code == "pass\n" || edited.code == "\n" {
		return ""
	}
	isLast := cell.Number == len(p.cells)
	argument := cmp.Or(edited.expression, pyText(edited.code))
	if cell.Outcome != schemas.CellOK && !isLast {
		return "repro." + p.call("run_cell", argument, "globals()", "may_fail=True") + "\n"
	}
	failsToCompile := isLast && strings.Contains(p.Failure.Type, "Syntax")
	if edited.expression != "" || failsToCompile || p.readsLastResult || p.needsOwnCompiler(outline.Untimed()) {
		return "repro." + p.call("run_cell", argument, "globals()") + "\n"
	}
	return edited.code
}

// catchingExit makes a command's sys.exit(0) end only its cell, so that the rest of the script still runs.
func (p *program) catchingExit(cell schemas.Cell, outline pysource.Outline, code string) string {
	if p.Source.Kind != schemas.SourceCommand {
		return code
	}
	edited := p.edit(cell, outline)
	run := p.call("run_cell", cmp.Or(edited.expression, pyText(edited.code)), "globals()")
	return "try:\n    repro." + run + "\nexcept SystemExit as stop:\n    if stop.code:\n        raise\n"
}

// needsOwnCompiler reports whether code may be invalid in the middle of a script.
func (p *program) needsOwnCompiler(code pysource.Outline) bool {
	return !code.Parsed || code.Awaits || slices.Contains(code.Imports, "__future__") && (p.style == Exact || p.helpers != nil)
}

const longestMessage = 120

// modulesPath matches the path that Python adds to the message of an ImportError.
var modulesPath = regexp.MustCompile(` \((/|[A-Za-z]:\\)[^)]*\)`)

// heading returns a one-line comment that describes the failure.
func (p *program) heading() string {
	message, _, _ := strings.Cut(strings.TrimSpace(p.Failure.Message), "\n")
	failure := strings.TrimSuffix(p.Failure.Type+": "+ansi.Truncate(modulesPath.ReplaceAllString(message, ""), longestMessage, "…"), ": ")
	switch {
	case p.Failure.Logged:
		return comment("Logs this error and keeps running: " + failure)
	case p.Symptom.Compares():
		return comment(fmt.Sprintf("Prints a measurement to compare between releases: %.160s", message))
	case p.Failure.Kind == schemas.Expectation:
		return comment(fmt.Sprintf("Fails because %.160s", message))
	case p.Failure.Kind == schemas.Hang:
		return comment("Hangs")
	}
	return comment("Fails with " + failure)
}

// WithComment returns a script or a test with a comment below its header.
func WithComment(text, remark string) string {
	if header, rest, ok := strings.Cut(text, "\n# ///\n"); ok && strings.HasPrefix(text, "# /// script") {
		return header + "\n# ///\n" + comment(remark) + rest
	}
	return comment(remark) + text
}
