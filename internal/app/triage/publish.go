package triage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/sharing/withhold"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Publish records a triage's replay and bisection in the bundle, and creates or updates a comment, as the options ask.
func (r *Report) Publish(ctx context.Context, result *schemas.Triage, options publish.ResultOptions) (*schemas.Post, error) {
	public, receipts, err := masked(result)
	if err != nil {
		return nil, err
	}
	var description schemas.Description
	if r.Bundle != nil {
		description = r.Bundle.Description
	}
	if text := result.Text; text != nil && text.PrivateInputs != nil {
		if description.Failure = (schemas.Failure{Type: "The reported failure"}); options.Record && options.Comment && r.Bundle != nil {
			err := errors.New("nothing was posted: the bundle quotes a run that had private inputs: " + strings.Join(text.PrivateInputs, ", "))
			return nil, hint.Add(err, "run the command without --record")
		}
	}
	Answer(&public, description)
	if len(receipts) > 0 {
		last := &receipts[len(receipts)-1]
		last.Answers = &schemas.Answers{Reproduces: public.Reproduces, Since: public.Since, Fixed: public.Fixed}
		saveForExport(r.Bundle.Inspection, *last, result.Shrinking)
	}
	options.Issue, options.Record = cmp.Or(options.Issue, r.issue()), options.Record && r.Bundle != nil
	hasBundle := r.Text == nil || options.Record
	return publish.Findings(ctx, r.Bundle, options, publish.Found{
		Receipts: receipts, Key: "triage", Replaces: true, Gist: gist(&public), LeavesBundleOut: !hasBundle,
		Report: func(about report.Subject) report.Document { return report.TriageDocument(about, &public, hasBundle) },
	})
}

// saveForExport saves a result for a later export of the bundle or of its shrunk copy.
func saveForExport(in schemas.Inspection, receipt schemas.Receipt, shrunk *schemas.Shrinking) {
	results.Update(in.Digest, func(known *results.Results) {
		known.Answers, known.Triaged, known.Inherited = receipt.Answers, receipt.Created, false
		known.Bisection = cmp.Or(receipt.Bisection, known.Bisection)
	})
	if shrunk != nil {
		results.LinkShrunk(in, shrunk)
	}
}

// gist returns the parts of a result whose change justifies updating the comment.
func gist(t *schemas.Triage) string {
	reproduces, since, fixed := report.Brief(t)
	parts := []string{reproduces, since, fixed, strconv.FormatBool(t.Unfinished == nil)}
	if t.Text != nil {
		parts = append(parts, t.Text.Ask...)
	}
	return strings.Join(parts, "\n")
}

// masked returns a copy of the result that is safe to post, and the receipts for its replay and its bisection.
func masked(result *schemas.Triage) (public schemas.Triage, receipts []schemas.Receipt, err error) {
	encoded, err := json.Marshal(withhold.Triage(*result))
	if err == nil {
		err = json.Unmarshal(encoded, &public)
	}
	if err != nil {
		return public, nil, err
	}
	for _, part := range []any{&public.Newest, &public.Notes, public.Text} {
		redact.Strings(part, redact.Here().Text)
	}
	if public.Text != nil {
		public.Text.Bundle = ""
	}
	if public.Shrinking != nil {
		public.Shrinking.Path = filepath.Base(public.Shrinking.Path)
	}
	if public.Replay != nil {
		receipt, err := replay.NewReceipt(public.Replay, nil)
		if err != nil {
			return public, nil, err
		}
		public.Replay, receipts = &receipt.Runs[0], append(receipts, receipt)
	}
	if public.Bisection != nil {
		receipt, err := replay.NewReceipt(nil, public.Bisection)
		if err != nil {
			return public, nil, err
		}
		public.Bisection, receipts = receipt.Bisection, append(receipts, receipt)
	}
	return public, receipts, nil
}
