// Package shrink makes a bundle's code as short as its failure allows.
//
// What the code depends on, and what a traced run suggests, only choose the candidates. A trial decides each.
package shrink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

const defaultLimit = 10 * time.Minute

var bareVersion = regexp.MustCompile(`^\d+(\.\d+)+$`)

// Options are the flags of `reprobox shrink`.
type Options struct {
	Output string
	// Base is the spec in which the bundle fails.
	Base trial.Spec
	// Good holds the changes with which the result must still pass.
	Good []trial.Change
	// Known takes its place if it is empty, provided that the bundle passes with it here. It is what a search has found.
	Known *results.GoodSide
	// Limit ends the search, with the best result until then. By default it is ten minutes.
	Limit time.Duration
	// Jobs is how many trials may run at once.
	Jobs int
	Key  *bundle.Key
	// Progress is told of each smaller result.
	Progress func(schemas.Extent)
}

// Run writes the smallest bundle that it finds. After an error or at the time limit, the same call
// resumes from the trials that had ended.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	machines, err := Machines(ctx, b, &options)
	if err != nil {
		return nil, err
	}
	defer machines.Close()
	return RunOn(ctx, machines, b, options)
}

// Machines returns a runner for a bundle, which must be closed, and settles the options' sources and trust.
func Machines(ctx context.Context, b *bundle.Bundle, options *Options) (*dispatch.Runner, error) {
	for _, good := range trial.Texts(options.Good) {
		if bareVersion.MatchString(good) {
			return nil, fmt.Errorf("--good %s names no package; write it as --good PACKAGE==%[1]s", good)
		}
	}
	machines, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	var withErr, goodErr, trustErr error
	options.Base.Environment.With, withErr = machines.Pin(ctx, options.Base.Environment.With, trial.Progress{})
	options.Good, goodErr = machines.Pin(ctx, options.Good, trial.Progress{})
	options.Base.Limits.Trusted, trustErr = machines.Trusts(options.Base)
	if err := cmp.Or(withErr, goodErr, trustErr); err != nil {
		machines.Close()
		return nil, err
	}
	return machines, nil
}

// RunOn is Run for a caller that has a runner, and has settled the options' sources and trust.
func RunOn(ctx context.Context, machines trial.Runner, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	started := time.Now()
	dir, err := os.MkdirTemp("", "reprobox-shrink-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	parent, err := b.Unpack(dir)
	if err != nil {
		return nil, err
	}
	s, err := newShrinker(ctx, machines, b, parent, options)
	if err != nil {
		return nil, err
	}
	result := &schemas.Shrinking{Path: options.Output, Parent: b.Digest, Before: s.extent()}
	errNoOtherSide := errors.New("any code has some value, time and memory, so shrink needs the other side: run `reprobox bisect` first, or give --good with the last good release")
	if b.Symptom.Compares() && len(options.Good) == 0 && options.Known == nil {
		return nil, errNoOtherSide
	}
	first, err := s.aim(ctx, options, true)
	if err != nil {
		return nil, err
	}
	if s.passing != nil {
		options.Good = s.passing.Environment.With
	} else if b.Symptom.Compares() {
		return nil, errNoOtherSide
	}
	record, err := openRecord(b.Digest, options, first)
	if err != nil {
		return nil, err
	}
	s.openLab(first, lab.Options{Jobs: options.Jobs, Record: record})
	result.Complete, err = s.shrink(ctx)
	s.lab.Close()
	record.Keep()
	if err != nil {
		return nil, err
	}

	small, err := s.contents(parent, b)
	if err != nil {
		return nil, err
	}
	written, err := bundle.Write(options.Output, small, options.Key)
	if err != nil {
		return nil, err
	}
	if result.Complete {
		record.Finish()
	}
	result.Digest, result.Cells, result.After, result.Trials = written.Digest, written.Cells, s.extent(), len(s.ran)+s.otherRuns
	result.Code, result.CallAlone, result.Good = s.usersCode(), s.isCall, s.goodSide()
	results.NoteShrunk(b.Inspection, result)
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

// Simplified is a bundle's code as an export wants it.
type Simplified struct {
	bundle.Contents
	// IsBareCall means that the code has become the failing library call alone, and that no good side has confirmed it.
	IsBareCall bool
	// Failing is a spec with the environment in which it fails.
	Failing trial.Spec
}

// NotReproducedError means that a bundle does not fail here as it did for its reporter.
type NotReproducedError struct{ Run *schemas.Replay }

func (e *NotReproducedError) Error() string {
	return fmt.Sprintf("the bundle does not reproduce its failure here, so there is nothing to keep (%s). %s", e.Run.Verdict, e.Run.Reason)
}

// Simplify deletes none of the lines of a notebook or a script. It drops the settings that make no difference, puts
// literals in the place of stand-ins, and the failing library call in the place of a project. parent is the bundle, unpacked.
func Simplify(ctx context.Context, machines trial.Runner, b *bundle.Bundle, parent bundle.Contents, options Options) (*Simplified, error) {
	s, err := newShrinker(ctx, machines, b, parent, options)
	if err != nil {
		return nil, err
	}
	if !s.isProject() && !s.hasStandIns() && !b.Symptom.Compares() { // no code will change
		options.Known = nil
	}
	first, err := s.aim(ctx, options, false)
	if err != nil {
		return nil, err
	}
	s.openLab(first, lab.Options{})
	defer s.lab.Close()
	// Code that has been shrunk may have been held to a good side that is not known here.
	if s.passing != nil || !b.Symptom.Compares() && b.Parent == "" {
		if err := inTurn(ctx, s.simplify, s.expectGoodValue); err != nil {
			return nil, err
		}
	}
	contents, err := s.contents(parent, b)
	contents.Description.Check = parent.Description.Check
	return &Simplified{Contents: contents, IsBareCall: s.isCall && s.passing == nil, Failing: s.failing}, err
}

func newShrinker(ctx context.Context, machines trial.Runner, b *bundle.Bundle, parent bundle.Contents, options Options) (s *shrinker, err error) {
	s = &shrinker{
		runner: &timeLimited{Runner: machines}, python: pyreader.New(b.Fingerprint.Python.Version), failing: options.Base,
		deadline: time.Now().Add(cmp.Or(options.Limit, defaultLimit)), progress: options.Progress, needed: map[string]bool{}, ran: map[trial.Key]bool{},
	}
	s.failing.Controlled = true
	parent.Description.Failure = trial.CodeOf(&b.Inspection).Failure
	s.best, s.outlines, err = layOut(ctx, s.python, parent)
	return s, err
}

func (s *shrinker) openLab(first *schemas.Replay, options lab.Options) {
	options.Alone = s.best.Symptom.IsCost()
	s.lab = lab.New(measure.Around(s.runner, s.best.Symptom), options)
	s.lab.Calibrate(s.failing, first)
}

// usersCode joins the cells and the modules.
func (s *shrinker) usersCode() string {
	var parts []string
	for _, t := range usersTexts(s.best) {
		if t.cell != 0 {
			parts = append(parts, strings.TrimSpace(s.best.Cells[t.cell-1].Source))
		} else if source := strings.TrimSpace(t.in(s.best)); source != "" && s.isProject() {
			parts = append(parts, "\n# "+t.module+"\n"+source)
		} else if source != "" {
			parts = append(parts, source)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// layOut returns a bundle's code with its modules' texts at hand, and each %%time cell as its body.
func layOut(ctx context.Context, python *pyreader.Reader, parent bundle.Contents) (*trial.Code, outlines, error) {
	code := &trial.Code{Description: parent.Description, Cells: slices.Clone(parent.Cells), Modules: map[string][]byte{}}
	for _, file := range parent.Files {
		if !file.IsPython() {
			continue
		}
		data, err := os.ReadFile(file.Source)
		if err != nil {
			return nil, nil, err
		}
		code.Modules[file.Path] = []byte(textfile.LineEnds.Replace(string(data)))
	}
	all, err := outline(ctx, python, code, nil)
	if err != nil {
		return nil, nil, err
	}
	for t, each := range all {
		if t.cell != 0 {
			t.set(code, each.Untimed().Code)
		}
	}
	all, err = outline(ctx, python, code, all)
	return code, all, err
}

func openRecord(digest string, options Options, first *schemas.Replay) (*lab.Record, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	search := lab.Search{Digest: digest, Base: options.Base, Wheels: trial.Texts(options.Good), Installed: first.Packages, Question: options.Good}
	return lab.OpenRecord(filepath.Join(home, "shrinks"), search)
}

// contents is what a bundle of the best code holds. The files that it has not changed come from its parent.
func (s *shrinker) contents(parent bundle.Contents, b *bundle.Bundle) (bundle.Contents, error) {
	code, masker := s.best, outgoing.MaskerFor(b)
	c := bundle.Contents{Description: code.Description, Cells: code.Cells}
	c.Description.Parent, c.Description.Created = b.Digest, time.Now().UTC().Truncate(time.Second)
	var signers []string
	for _, signer := range b.Signers {
		signers = append(signers, signer.ID)
	}
	c.Description.Authors = append(slices.Clone(trust.Authors(b.Description)), signers)
	c.Description.Check = &schemas.Check{Verdict: schemas.Reproduced, Reason: "It was replayed as it was shrunk."}
	switch message := &c.Description.Failure.Message; {
	case s.isPrivate && *message == s.rewording: // this machine's words may quote its private inputs
		*message = parent.Description.Failure.Message
	case *message != parent.Description.Failure.Message:
		*message = masker.Text(*message)
	}
	for _, file := range code.Files {
		at := slices.IndexFunc(parent.Files, func(own bundle.File) bool { return own.Path == file.Path && own.Kind == file.Kind })
		packed := bundle.File{File: file}
		if at >= 0 {
			packed = parent.Files[at]
		}
		if data, isChanged := code.Modules[file.Path]; isChanged && file.Kind != schemas.LogFile {
			packed.Source, packed.Data, packed.Size = "", data, int64(len(data))
		}
		c.Files = append(c.Files, packed)
	}
	return c, outgoing.Check(masker, c)
}
