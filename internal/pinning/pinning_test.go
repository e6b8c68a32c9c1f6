package pinning

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprobox/reprobox/internal/base/transcripts"
	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

var update = flag.Bool("update", false, "write each transcript in testdata again; read the difference before you commit it")

// project is a simulated world. It ends the budget after some runs, unless that number is negative.
type project struct {
	*simulated.World
	left  atomic.Int64
	spend context.CancelCauseFunc
}

func (p *project) count() {
	if p.left.Add(-1) == -1 {
		p.spend(bisection.ErrBudget)
	}
}

func (p *project) RunWhole(ctx context.Context, whole trial.Whole, progress trial.Progress) (*trial.WholeRun, error) {
	p.count()
	return p.World.RunWhole(ctx, whole, progress)
}

type counted struct {
	*simulated.World
	project *project
}

func (w counted) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	w.project.count()
	return w.World.Run(ctx, spec, progress)
}

type adapter struct{ *project }

func (a adapter) World(failure *schemas.Inspection) catalog.World {
	return counted{a.Of(failure), a.project}
}

func pinIn(t *testing.T, text string, runs int, options Options) (*simulated.World, *Result) {
	t.Helper()
	w, err := simulated.Parse(text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	ctx, spend := context.WithCancelCause(t.Context())
	defer spend(nil)
	p := &project{World: w, spend: spend}
	p.left.Store(int64(runs))
	result, err := Run(ctx, adapter{p}, options)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return w, result
}

const prompt = "\n$ pin"

// Each file in testdata is a world, followed by `$ pin` commands and their expected output.
// A command's arguments are the pins of a good environment, or runs=N for a budget.
func TestTranscripts(t *testing.T) {
	transcripts.Check(t, prompt, *update, transcript)
}

func transcript(t *testing.T, world, arguments string) string {
	t.Helper()
	var out strings.Builder
	runs, good := -1, map[string]string{}
	for word := range strings.FieldsSeq(arguments) {
		if name, version, isPin := strings.Cut(word, "=="); isPin {
			good[name] = version
		} else if _, err := fmt.Sscanf(word, "runs=%d", &runs); err != nil {
			t.Fatal(err)
		}
	}
	options := Options{Learned: func(news string) { fmt.Fprintln(&out, "  "+news) }}
	options.Doing = func(what string) {
		if strings.HasPrefix(what, "running") {
			fmt.Fprintln(&out, "  "+what)
		}
	}
	if len(good) > 0 {
		options.GoodEnv = func(context.Context, schemas.Description) (*schemas.LastGood, error) {
			return &schemas.LastGood{Packages: good}, nil
		}
	}
	_, result := pinIn(t, world, runs, options)
	result.Install = install.Target{}.Commands(result.Pins, result.Python)
	return out.String() + report.Clean(report.Pinning(&result.Pinning).Text())
}
