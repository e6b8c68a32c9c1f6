// Package reproduce makes a bundle from a text report. It runs and repairs the report's code until it fails as the text describes.
//
// The text controls only the code, and the names and versions of packages. It never controls an index, a host or a flag, and its code runs
// as an untrusted bundle does. The resulting bundle has no author, so no signature makes it trusted.
package reproduce

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Request is a report, and what the maintainer adds to it.
type Request struct {
	Report *issuetext.Report
	// Name is the report's file name or URL.
	Name string
	// Package is the package that the report is about, if the maintainer has named it. Project is the name of the report's repository,
	// which may also be the package's name.
	Package, Project string
	// Date is the report's date, or zero.
	Date time.Time
	// Expect and Error override the bug that the text describes, with an expression that should be true or with an exception.
	Expect string
	Error  *issuetext.Error
	// OnNewest tries the newest release in place of the reporter's.
	OnNewest bool
	// Spec holds the settings for every run.
	Spec     trial.Spec
	Progress trial.Progress
}

// Reader parses pasted code, and runs none of it.
type Reader interface {
	Split(ctx context.Context, texts ...string) ([][]pysource.Pasted, error)
}

// Result is the outcome of running a report's code.
type Result struct {
	schemas.Text
	// Contents is nil unless the failure was reproduced.
	Contents *bundle.Contents
	// IsFinal means that the text, and not a problem on this machine, decided the result, so a retry would give the same.
	IsFinal bool
	// Passes means that all of the code ran without the failure.
	Passes bool
}

// search is the work on one report.
type search struct {
	Request
	world   catalog.World
	catalog *catalog.Catalog
	// written is the code before any repair.
	written *program
	// subject is the package that the report is about, or empty.
	subject string
	// day is the date as of which unstated versions are resolved.
	day time.Time
	// symptom is set if the bug raises no exception.
	symptom *schemas.Symptom
	private []string
}

// Run tries to reproduce the failure. An error means a problem with the request, the network, the disk or reprobox itself.
func Run(ctx context.Context, world catalog.World, reader Reader, request Request) (*Result, error) {
	if request.Error != nil {
		request.Report = new(*request.Report)
		request.Report.Errors, request.Report.Warnings, request.Report.Observed = []issuetext.Error{*request.Error}, nil, ""
	}
	written, err := readProgram(ctx, reader, request.Report, request.Expect)
	if err != nil {
		return nil, err
	}
	s := &search{Request: request, world: world, written: written, symptom: symptomOf(request)}
	written.showsWarnings = s.symptom != nil && s.symptom.Kind == schemas.Warning && hiddenWarning.MatchString(s.symptom.Subject)
	if !written.hasCode() {
		return s.withoutCode(), nil
	}
	s.catalog = catalog.New(ctx, world, &trial.Code{}, request.Spec, false)
	s.subject = s.findSubject()
	s.day = s.findDay()
	releases := s.releasesToTry()
	if err := s.catalog.Err(); err != nil {
		return nil, err
	}
	var attempts []*attempt
	for _, release := range releases {
		a, err := s.tryRelease(ctx, release)
		if err = errors.Join(err, s.catalog.Err()); err != nil {
			return nil, err
		}
		if attempts = append(attempts, a); a.isReproduced() || !a.isWorthAnotherRelease() {
			break
		}
	}
	return s.result(ctx, attempts)
}

var hiddenWarning = regexp.MustCompile(`(Deprecation|Resource|Import)Warning$`)

func symptomOf(request Request) *schemas.Symptom {
	switch report := request.Report; {
	case request.Expect != "":
		return &schemas.Symptom{Kind: schemas.Expectation, Subject: request.Expect}
	case report.Errors == nil && report.Warnings != nil:
		return &schemas.Symptom{Kind: schemas.Warning, Subject: report.Warnings[0].Type}
	}
	return nil
}

// tryRelease runs the code on one release of the subject, in the first environment that works.
func (s *search) tryRelease(ctx context.Context, release choice) (*attempt, error) {
	var first *attempt
	for _, env := range s.environments(release) {
		a := &attempt{search: s, env: env, program: s.written.clone()}
		if err := a.runAndRepair(ctx); err != nil || a.hasRun() {
			return a, err
		}
		if first == nil {
			first = a
		}
	}
	return first, nil
}

// untrustedDescription returns the initial description of a bundle that is made from a text.
func untrustedDescription() schemas.Description {
	return schemas.Description{
		Source: schemas.Source{Kind: schemas.SourceCells, Name: "report.py"}, WorkDir: "/home/user/report", Authors: [][]string{{}},
		Failure:   schemas.Failure{Kind: schemas.Exception, Cell: 1, Frames: []schemas.Frame{}},
		Variables: []schemas.Variable{}, Packages: []schemas.Package{}, Environment: map[string]string{}, Diagnosis: []schemas.Diagnosis{},
		Fingerprint: schemas.Fingerprint{Probes: []schemas.Probe{}},
	}
}

// Empty returns bundle contents without code, for a runner that receives its code with each spec.
func Empty() bundle.Contents {
	return bundle.Contents{Description: untrustedDescription(), Cells: []schemas.Cell{{Number: 1, Outcome: schemas.CellFailed}}}
}

// shortList joins the first few items, and counts the rest.
func shortList(items []string) string {
	const most = 6
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
