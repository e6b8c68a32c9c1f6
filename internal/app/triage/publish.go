package triage

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/withhold"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

// Publish records a triage's replay and its bisection, and keeps one comment up to date, as asked.
func Publish(ctx context.Context, b *source.Source, result *schemas.Triage, options publish.ResultOptions) (*schemas.Post, error) {
	public, receipts, err := masked(result)
	if err != nil {
		return nil, err
	}
	Answer(&public, b.Description)
	if len(receipts) > 0 {
		receipts[len(receipts)-1].Answers = &schemas.Answers{Reproduces: public.Reproduces, Since: public.Since, Fixed: public.Fixed}
	}
	return publish.Findings(ctx, b, options, publish.Found{
		Receipts: receipts, Key: "triage", Replaces: true,
		Report: func(about report.Subject) report.Document { return report.TriageDocument(about, &public) },
	})
}

// masked returns a copy that is fit to post, and the receipts of its parts.
func masked(result *schemas.Triage) (public schemas.Triage, receipts []schemas.Receipt, err error) {
	encoded, err := json.Marshal(withhold.Triage(*result))
	if err == nil {
		err = json.Unmarshal(encoded, &public)
	}
	if err != nil {
		return public, nil, err
	}
	for _, part := range []any{&public.Newest, &public.Notes} {
		redact.Strings(part, redact.Here().Text)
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
