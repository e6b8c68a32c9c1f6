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

// outlines caches the parsed outline of each source, so that no source is parsed twice.
type outlines struct {
	reader *pyreader.Reader
	known  map[string]pysource.Outline
	// err is why some sources could not be parsed. The bundle is then less complete, but is still written.
	err error
}

func newOutlines(session *journal.Session) *outlines {
	reader := pyreader.New(session.Python.Version)
	// The executable of an embedded interpreter may be its host application, which must not be started.
	if invocation.IsPython(session.Executable) {
		reader = pyreader.Preferring(session.Executable, session.Python.Version)
	}
	return &outlines{reader: reader, known: map[string]pysource.Outline{}}
}

// read parses the sources that are not cached yet, all in one process.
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

// of returns a source's outline. If the source could not be parsed, the outline holds only the code.
func (o *outlines) of(source string) pysource.Outline {
	if outline, known := o.known[source]; known {
		return outline
	}
	return pysource.Outline{Code: source}
}

// notes warns of what the bundle may be missing if sources could not be parsed.
func (o *outlines) notes() []schemas.Note {
	if o.err == nil {
		return nil
	}
	text := "The code could not be parsed, so the bundle may be missing modules and files that it uses, and masking may have changed its identifiers: " + o.err.Error()
	return []schemas.Note{{Kind: "unread", Text: text}}
}
