package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/schemas"
)

// ResultOptions say what to do with the result of a replay or a bisection.
type ResultOptions struct {
	Sending
	// Record adds it to the bundle, signed. Comment posts it, and with Record the bundle too.
	Record, Comment bool
	// Issue is where to comment. By default it is the one that the bundle came from.
	Issue string
	// OnlyChanges and OnlyFirst have the same meanings as in post.Request.
	OnlyChanges, OnlyFirst bool
	// Recorded, if set, is called with the file that has the receipt, before anything is posted.
	Recorded func(file string)
}

// Check rejects Comment if there is no issue to comment on. Call it before a long run, with the source's kind.
func (o ResultOptions) Check(kind string) error {
	if o.Comment && kind != source.Issue && o.Issue == "" {
		return hint.Add(errors.New("--comment needs an issue"), "give the issue's URL in place of the bundle, or pass --issue")
	}
	return nil
}

// Result records a receipt and comments with it, as asked. The post is nil without Comment.
func Result(ctx context.Context, b *source.Source, receipt schemas.Receipt, options ResultOptions) (*schemas.Post, error) {
	key, err := trust.OwnKey()
	if err != nil {
		return nil, err
	}
	return Findings(ctx, b, options, Found{
		Receipts: []schemas.Receipt{receipt}, Key: key.Describe().ID + gist(receipt),
		Report: func(about report.Subject) report.Document { return report.Result(about, receipt) },
	})
}

// Found is what there is to publish.
type Found struct {
	Receipts []schemas.Receipt
	Report   func(report.Subject) report.Document
	// Key, Gist and Replaces have the same meanings as in post.Request.
	Key, Gist string
	Replaces  bool
	// LeavesBundleOut means that the issue has no bundle, and none is attached. The source may then be nil.
	LeavesBundleOut bool
}

// Findings is like Result, for any number of receipts and any report about them.
func Findings(ctx context.Context, b *source.Source, options ResultOptions, found Found) (*schemas.Post, error) {
	request := post.Request{
		Address: options.Issue, SkipBundle: !options.Record, Key: found.Key, Replaces: found.Replaces,
		Gist: found.Gist, OnlyChanges: options.OnlyChanges, OnlyFirst: options.OnlyFirst,
	}
	var about report.Subject
	if b != nil {
		request.Address, request.FileName, about.Inspection = cmp.Or(options.Issue, b.Address), b.Address, b.Inspection
	}
	if !found.LeavesBundleOut {
		request.Bundle = b.Bundle
	}
	if options.Record && found.Receipts != nil {
		var err error
		if request.FileName, err = record(b, found.Receipts); err != nil {
			return nil, fmt.Errorf("recording the result: %w", err)
		}
		if options.Recorded != nil {
			options.Recorded(request.FileName)
		}
	}
	if !options.Comment {
		return nil, nil
	}
	request.Render = func(markup string, limit int, address string) string {
		about.Address = address
		return found.Report(about).Markup(markup, limit)
	}
	posted, err := options.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return &posted, nil
}

// record adds receipts to the open bundle and to its file, which it returns. A bundle from elsewhere is saved first.
func record(b *source.Source, receipts []schemas.Receipt) (file string, err error) {
	key, err := trust.OwnKey()
	if err != nil {
		return "", err
	}
	file = b.Address
	if b.Kind != source.File {
		if file, err = b.Keep(); err != nil {
			return "", err
		}
	}
	for _, receipt := range receipts {
		err = errors.Join(err, bundle.Record(file, receipt, key), b.AddReceipt(receipt, key))
	}
	return file, err
}

// gist returns the parts of a result that distinguish it from other results: the answer and the machine, but no times.
// Posts carry its hash, so changing its format would make every result be posted again.
func gist(receipt schemas.Receipt) string {
	var text string
	if b := receipt.Bisection; b != nil {
		text = fmt.Sprint(b.Outcome, b.Boundary, b.Culprit, b.PassesWith) + machineGist(b.Fingerprint)
		if b.Commit != nil {
			text += b.Commit.ID
		}
	}
	for _, run := range receipt.Runs {
		text += fmt.Sprint(run.Verdict, run.Device, run.Packages, run.Differences) + machineGist(run.Fingerprint)
	}
	return text
}

func machineGist(f *schemas.Fingerprint) string {
	var text string
	for _, fact := range host.Facts {
		text += fact.Of(*cmp.Or(f, &schemas.Fingerprint{})) + "\n"
	}
	return text
}
