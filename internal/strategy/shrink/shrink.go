// Package shrink makes a bundle's code as short as possible while it still reproduces the failure.
//
// Dependency analysis and traced runs only suggest candidates. A trial decides whether each is accepted.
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
	"github.com/reprobox/reprobox/internal/base/hint"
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

var errNoGoodRelease = hint.Add(
	errors.New("cannot shrink a value, time or memory bug without a good release to compare with"),
	"run `reprobox bisect` first, or pass --good with the last good release",
)

var bareVersion = regexp.MustCompile(`^\d+(\.\d+)+$`)

// Options are the flags of `reprobox shrink`.
type Options struct {
	Output string
	// Base is the spec in which the bundle fails.
	Base trial.Spec
	// Good holds the changes with which the result must still pass.
	Good []trial.Change
	// Known is the passing environment that a bisection found. It is used if Good is empty, provided that the bundle passes in it here.
	Known *results.PassingEnvironment
	// Limit is the time limit, after which the best result so far is written. The default is ten minutes.
	Limit time.Duration
	// Jobs is how many trials may run at once.
	Jobs int
	Key  *bundle.Key
	// Progress is called with the size of each smaller result.
	Progress func(schemas.Extent)
}

// Run writes the smallest bundle that it finds. After an error or at the time limit, the same call
// resumes and reuses the finished trials.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Shrinking, error) {
	machines, err := OpenRunner(ctx, b, &options)
	if err != nil {
		return nil, err
	}
	defer machines.Close()
	return RunOn(ctx, machines, b, options)
}

// OpenRunner returns a runner for a bundle, which the caller must close. It pins the sources in the options, and sets whether the bundle is
// trusted.
func OpenRunner(ctx context.Context, b *bundle.Bundle, options *Options) (*dispatch.Runner, error) {
	for _, good := range trial.Texts(options.Good) {
		if bareVersion.MatchString(good) {
			return nil, hint.Add(fmt.Errorf("--good %s does not name a package", good), "write it as --good PACKAGE==%s", good)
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

// RunOn is like Run, for a caller that already has a runner, and has prepared the options as OpenRunner does.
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
	if b.Symptom.Compares() && len(options.Good) == 0 && options.Known == nil {
		return nil, errNoGoodRelease
	}
	first, err := s.runBaseline(ctx, options, true)
	if err != nil {
		return nil, err
	}
	if s.passing != nil {
		options.Good = s.passing.Environment.With
	} else if b.Symptom.Compares() {
		return nil, errNoGoodRelease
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
	result.Code, result.CallAlone, result.Good = s.userCode(), s.isCall, s.passingRequirements()
	results.LinkShrunk(b.Inspection, result)
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

// Simplified is a bundle's code, prepared for an export.
type Simplified struct {
	bundle.Contents
	// IsBareCall means that the code is now the extracted library call, and that it was not checked in a passing environment.
	IsBareCall bool
	// Failing is a spec with the environment in which it fails.
	Failing trial.Spec
}

// NotReproducedError means that a bundle does not fail here as it did for its reporter.
type NotReproducedError struct{ Run *schemas.Replay }

func (e *NotReproducedError) Error() string {
	err := fmt.Errorf("cannot shrink: the bundle does not reproduce its failure on this machine (%s). %s", e.Run.Verdict, e.Run.Reason)
	return hint.Join(err.Error(), e.Run.Hints...)
}

// Simplify prepares code for an export, with far fewer trials than Run. It drops the settings that make no difference, and replaces
// synthetic data with literals. It extracts the failing library call from a project, or from code that still needs synthetic data. parent
// is the unpacked bundle.
func Simplify(ctx context.Context, machines trial.Runner, b *bundle.Bundle, parent bundle.Contents, options Options) (*Simplified, error) {
	s, err := newShrinker(ctx, machines, b, parent, options)
	if err != nil {
		return nil, err
	}
	if !s.isProject() && !s.hasStandIns() && !b.Symptom.Compares() { // no code will change
		options.Known = nil
	}
	first, err := s.runBaseline(ctx, options, false)
	if err != nil {
		return nil, err
	}
	s.openLab(first, lab.Options{})
	defer s.lab.Close()
	// Shrunk code may have been checked against a passing environment that is unknown here, so leave it unchanged.
	if s.passing != nil || !b.Symptom.Compares() && b.Parent == "" {
		if err := runSteps(ctx, s.simplify, s.expectGoodValue); err != nil {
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
	s.best, s.outlines, err = loadCode(ctx, s.python, parent)
	return s, err
}

func (s *shrinker) openLab(first *schemas.Replay, options lab.Options) {
	options.Exclusive = s.best.Symptom.IsCost()
	s.lab = lab.New(measure.Wrap(s.runner, s.best.Symptom), options)
	s.lab.Calibrate(s.failing, first)
}

// userCode joins the cells and the modules.
func (s *shrinker) userCode() string {
	var parts []string
	for _, t := range userSources(s.best) {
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

// loadCode returns a bundle's code with the source of its modules loaded, and each %%time cell replaced with its body.
func loadCode(ctx context.Context, python *pyreader.Reader, parent bundle.Contents) (*trial.Code, outlines, error) {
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

// contents returns the contents of a bundle with the best code. Unchanged files come from the parent.
func (s *shrinker) contents(parent bundle.Contents, b *bundle.Bundle) (bundle.Contents, error) {
	code, masker := s.best, outgoing.MaskerFor(b)
	c := bundle.Contents{Description: code.Description, Cells: code.Cells}
	c.Description.Parent, c.Description.Created = b.Digest, time.Now().UTC().Truncate(time.Second)
	var signers []string
	for _, signer := range b.Signers {
		signers = append(signers, signer.ID)
	}
	c.Description.Authors = append(slices.Clone(trust.Authors(b.Description)), signers)
	c.Description.Check = &schemas.Check{Verdict: schemas.Reproduced, Reason: "The bundle was replayed while it was being shrunk."}
	switch message := &c.Description.Failure.Message; {
	case s.isPrivate && *message == s.rewording: // the message from this machine may quote private inputs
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
