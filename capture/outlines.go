package capture

import (
	"context"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/schemas"
)

// outlines keeps what Python has said about each source, so that none is read twice.
type outlines struct {
	reader *pyreader.Reader
	known  map[string]pysource.Outline
	// err is why sources went unread. That makes a bundle poorer, and is no reason to lose it.
	err error
}

func newOutlines(session *journal.Session) *outlines {
	reader := pyreader.New(session.Python.Version)
	// An embedded interpreter's executable may be its host, which must not be started.
	if invocation.IsPython(session.Executable) {
		reader = pyreader.Preferring(session.Executable, session.Python.Version)
	}
	return &outlines{reader: reader, known: map[string]pysource.Outline{}}
}

// read outlines those of the sources that are new, in one process.
func (o *outlines) read(ctx context.Context, sources []string) {
	sources = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(sources))), func(source string) bool {
		_, known := o.known[source]
		return known
	})
	if o.err != nil {
		return
	}
	var found []pysource.Outline
	found, o.err = o.reader.Read(ctx, sources...)
	for _, outline := range found {
		o.known[outline.Code] = outline
	}
}

// of returns a source's outline, which holds only the code if the source went unread.
func (o *outlines) of(source string) pysource.Outline {
	if outline, known := o.known[source]; known {
		return outline
	}
	return pysource.Outline{Code: source}
}

// notes says what the bundle may lack if sources went unread.
func (o *outlines) notes() []schemas.Note {
	if o.err == nil {
		return nil
	}
	text := "The bundle may lack modules and files that the code names, and masking may have changed its names: " + o.err.Error()
	return []schemas.Note{{Kind: "unread", Text: text}}
}
