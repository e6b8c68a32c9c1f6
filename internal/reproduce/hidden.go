package reproduce

import (
	"context"
	"maps"
	"regexp"

	"github.com/reprobox/reprobox/schemas"
)

// This file looks for an error in code that exits successfully. The reporter may have caught the error in order to print it, or have seen
// it only when a prompt displayed a result or a window drew a figure.

// hidden says where to look. Its maps hold the indexes of statements.
type hidden struct {
	// Statements in uncaught run without their exception handlers, and those in shown have their results displayed.
	uncaught, shown map[int]bool
	drawsFigures    bool
}

const (
	showResult = `for show in ("__repr__", "_repr_html_", "_repr_png_"):
    if hasattr(type(_), show):
        getattr(type(_), show)(_)`
	drawFigures = `import matplotlib.pyplot
for number in matplotlib.pyplot.get_fignums():
    matplotlib.pyplot.figure(number).canvas.draw()`
)

// findHiddenError reruns the code with hidden errors exposed, and keeps the run that has the reported error, if any. Other errors do not
// count, since the reporter did not see them.
func (a *attempt) findHiddenError(ctx context.Context) error {
	h := &hidden{uncaught: map[int]bool{}, shown: map[int]bool{}, drawsFigures: a.run.Packages["matplotlib"] != ""}
	statements := a.program.statements
	for i, each := range statements {
		if each.Uncaught != "" {
			h.uncaught[i] = true
		}
		if each.IsExpression && !printsItself.MatchString(each.Code) && (i+1 == len(statements) || statements[i+1].cell != each.cell) {
			h.shown[i] = true
		}
	}
	for runs := 0; runs < maxRuns && (len(h.uncaught)+len(h.shown) > 0 || h.drawsFigures); runs++ {
		layout := a.program.layOut(h)
		run, err := a.runCells(ctx, a.code(layout))
		if err != nil || run.Failure == nil {
			return err
		}
		index, known := layout.locate(run.Failure)
		isShowing := known && layout.cells[run.Failure.Cell-1].Source == showResult+"\n"
		if run.Verdict != schemas.Reproduced && a.hiddenError == nil {
			a.hiddenError = run.Failure
		}
		switch isBug := run.Verdict == schemas.Reproduced; {
		case isBug && len(h.shown) > 1 || isBug && len(h.shown) == 1 && !isShowing: // retry without the other results, which the bundle does not need
			a.layout, a.run = layout, run
			h = &hidden{uncaught: h.uncaught, shown: maps.Clone(h.shown), drawsFigures: h.drawsFigures}
			maps.DeleteFunc(h.shown, func(i int, _ bool) bool { return i != index || !isShowing })
		case isBug:
			a.layout, a.run = layout, run
			return nil
		case isShowing:
			delete(h.shown, index)
		case known && h.uncaught[index]:
			delete(h.uncaught, index)
		case len(h.uncaught) > 0: // the handler is in a function that the statement calls
			h.uncaught = map[int]bool{}
		default:
			return nil
		}
	}
	return nil
}

var printsItself = regexp.MustCompile(`^(print|display)\(`)
