package pyreader

import (
	"context"
	"fmt"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// Analyse is like Read, and also returns the data flow and the possible cuts. imported lists the names that other cells may have imported.
func (r *Reader) Analyse(ctx context.Context, imported []string, sources ...string) (analyses []pysource.Analysis, err error) {
	if len(sources) == 0 {
		return nil, nil
	}
	if err := r.call(ctx, "analyses", map[string]any{"sources": asBytes(sources), "imported": imported}, &analyses); err != nil {
		return nil, err
	}
	if len(analyses) != len(sources) {
		return nil, fmt.Errorf("reading the code gave %d outlines for %d sources", len(analyses), len(sources))
	}
	for i, source := range sources {
		analyses[i].Code = source
	}
	return analyses, nil
}

// Traced is a source whose calls are to be traced.
type Traced struct {
	Source []byte `json:"source"`
	// FailingLine is the first line of the failing statement, or zero.
	FailingLine int `json:"failing_line"`
}

// TraceEdits returns for each source the insertions that let a run trace it. A trial.Suggestion numbers the sources in this order.
func (r *Reader) TraceEdits(ctx context.Context, sources []Traced) (edits [][]pysource.Edit, err error) {
	err = r.call(ctx, "trace_edits", sources, &edits)
	return edits, err
}

// AsTest turns a script into a test function. failing is the text of the line that fails, or empty.
func (r *Reader) AsTest(ctx context.Context, script, failing string) (pysource.Test, error) {
	var test pysource.Test
	err := r.call(ctx, "script_as_test", map[string]string{"script": script, "failing": failing}, &test)
	return test, err
}
