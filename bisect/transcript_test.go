package bisect

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/transcripts"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

var update = flag.Bool("update", false, "write each transcript in testdata again; read the difference before you commit it")

const prompt = "\n$ bisect "

// Each file in testdata is a world, followed by any number of bisections in it: a line of options as JSON, and the expected output.
func TestTranscripts(t *testing.T) {
	transcripts.Check(t, prompt, *update, transcript)
}

func parseWorld(t *testing.T, text string) *simulated.World {
	t.Helper()
	w, err := simulated.Parse(text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return w
}

// bisectIn bisects a world's bundle. runner is the world itself, or a wrapper around it.
func bisectIn(ctx context.Context, w *simulated.World, runner catalog.World, options Options) (*schemas.Bisection, error) {
	b := &bisector.Bisector{Bundle: &w.Bundle, World: runner, Git: w.Repository, Source: trial.Source{Address: simulated.Address}}
	return b.Bisect(ctx, options.Request())
}

func parseOptions(t *testing.T, text string) (options Options) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&options); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return options
}

func transcript(t *testing.T, world, flags string) string {
	t.Helper()
	w, options := parseWorld(t, world), parseOptions(t, flags)
	var out strings.Builder
	options.Planned = func(estimate string) { fmt.Fprintln(&out, estimate) }
	options.Likely = options.Planned
	options.Finished = func(trial schemas.Trial) { fmt.Fprintln(&out, "  "+trialLine(trial)) }
	if err := options.Request().Validate(); err != nil {
		return "error: " + err.Error() + "\n"
	}
	result, err := bisectIn(t.Context(), w, w, options)
	if err != nil {
		// A file's name is made absolute, and the checkout can be anywhere.
		here, _ := os.Getwd()
		return out.String() + "error: " + strings.ReplaceAll(err.Error(), here, "$PWD") + "\n"
	}
	return out.String() + summary(result)
}

func trialLine(trial schemas.Trial) string {
	line := strings.Join(strings.Fields(trial.Package+" "+trial.Version+" "+trial.Change), " ") + ": " + string(trial.Verdict)
	if trial.Reference != "" {
		line += " compared with " + trial.Reference
	}
	if trial.Confirmation {
		line += " again"
	}
	if trial.Runs > 0 {
		line += fmt.Sprintf(", in %d runs", trial.Runs)
	}
	if trial.Yanked {
		line += ", yanked"
	}
	if trial.Verdict == schemas.Inconclusive || trial.Verdict == schemas.Different {
		line += " (" + trial.Reason + ")"
	}
	return line
}

// summary formats the result's sentences, and all its other non-empty fields except those that describe the machine.
func summary(result *schemas.Bisection) string {
	text := result.Outcome + ": " + result.Reason + "\n"
	for _, advice := range result.Hints {
		text += hint.Prefix + advice + "\n"
	}
	for _, note := range result.Notes {
		text += "note: " + note + "\n"
	}
	if result.Commits != nil {
		text += "commit: " + result.Commits.Reason + "\n"
	}
	encoded, _ := json.Marshal(result)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(encoded, &fields)
	for name, value := range fields {
		if string(value) == "[]" || string(value) == `""` {
			delete(fields, name)
		}
	}
	for _, name := range []string{"outcome", "summary", "reason", "hints", "notes", "commits", "culprits", "trials", "other_trials", "digest", "machine", "fingerprint", "isolation"} {
		delete(fields, name)
	}
	encoded, _ = json.Marshal(fields)
	return text + fmt.Sprintf("%s, after %d trials and %d others\n", encoded, len(result.Trials), len(result.OtherTrials))
}
