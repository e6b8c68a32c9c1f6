package bisect

import (
	"context"
	"errors"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/evidence/diagnose"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// maxNear suspects get a look of their own before the whole environment goes back.
	maxNear = 3
	// maxFar of the others get one, if the dates have not moved them.
	maxFar = 8
	// maxFixes suspects are tried at their newest release.
	maxFixes = 2
)

// The shares of an axis's remaining odds that its strides leave behind them.
const (
	shortStride = 0.5
	longStride  = 0.7
)

// exploration is a search with no bounds.
type exploration struct {
	*investigation
	// chosen means that the user's flags have settled which package is meant.
	chosen   bool
	suspects suspects
	// order holds the suspects that get a look of their own, the likeliest first.
	order []string
	hints map[string]*hint
	walks map[course]*walk
	// dates is nil until the whole environment has gone back.
	dates *walk
	// stray is a trial that passed for a reason which no search could name, or nil.
	stray *answer
}

// course names a walk.
type course struct {
	name  string
	newer bool
}

// step is one stage of an exploration. It returns a conclusion if it ends the search.
type step func(context.Context) (conclusion, error)

// explore looks for anything that makes the code pass, the likeliest first, and then for the very release that matters.
func (inv *investigation) explore(ctx context.Context) (conclusion, error) {
	e := &exploration{investigation: inv, suspects: findSuspects(inv.code), walks: map[course]*walk{}}
	e.chosen = inv.options.Package != "" || inv.options.Bad != "" || inv.options.FindFix
	steps := []step{e.open, e.tryHints, e.glance, e.skipToFix, e.changeCircumstances, e.finishFirst, e.goBackByDate, e.walkTheRest, e.lookForFix}
	switch {
	case inv.options.FindFix:
		steps = []step{e.openChosen, e.tryHints, e.lookForFix}
	case e.chosen:
		steps = []step{e.openChosen, e.tryHints, e.glance, e.skipToFix, e.changeCircumstances, e.finishFirst, e.lookForFix}
	case inv.hasOtherCause():
		// No release brings a GPU, so one look is enough to show that the versions are not to blame.
		steps = []step{e.open, e.glanceAtFirst}
	}
	for _, next := range steps {
		if found, err := next(ctx); found != nil || err != nil {
			return found, err
		}
	}
	return e.giveUp(ctx)
}

// open shows the failure in the reporter's own environment, and reads the suspects' wheels meanwhile.
func (e *exploration) open(ctx context.Context) (conclusion, error) {
	if missing := diagnose.NotInstalled(diagnose.Facts{Description: &e.code.Description}); missing != nil {
		return notInstalled{*missing}, nil
	}
	badEnd := e.asCaptured()
	e.examiner.listener.started(badEnd, e.examiner.left)
	e.examiner.lab.Begin(ctx, badEnd.Spec)
	if err := e.lineUp(ctx, &e.code.Failure); err != nil {
		return nil, err
	}
	if stop, err := e.establish(ctx, badEnd, e.firstSpecs()...); stop != nil || err != nil {
		return stop, err
	}
	// The run says where the message's names are defined, which an older bundle does not.
	if seen := e.examiner.badEnd.run.Failure; seen != nil && e.code.Failure.Definitions == nil && seen.Definitions != nil {
		e.code.Failure.Definitions = seen.Definitions
		e.suspects = findSuspects(e.code)
		if err := e.lineUp(ctx, &e.code.Failure); err != nil {
			return nil, err
		}
	}
	e.announce()
	return nil, nil
}

// openChosen is open for the one package that the flags mean.
func (e *exploration) openChosen(ctx context.Context) (conclusion, error) {
	typed, err := e.chosenPackage()
	if err != nil {
		return nil, err
	}
	h, remarks, err := e.catalog.history(ctx, typed)
	if err != nil {
		return nil, err
	}
	e.remark(remarks...)
	e.order, e.focus = []string{h.name}, h.name
	releases := e.layOut(h, h.badEnd, e.base)
	badEnd := questionAt(releases.Axis, releases.End())
	e.examiner.lab.Begin(ctx, badEnd.Spec)
	e.hints = e.guessFor(ctx, &e.code.Failure, h)
	e.addWalks(h)
	e.announce()
	return e.establish(ctx, badEnd, e.firstSpecs()...)
}

// lineUp picks the suspects that get a look of their own, and puts first any that once had a name which is missing.
func (e *exploration) lineUp(ctx context.Context, failure *schemas.Failure) error {
	if err := e.catalog.listAll(ctx, e.suspects.near[:min(len(e.suspects.near), 2*maxNear)]); err != nil {
		return err
	}
	var histories []history
	for _, name := range e.suspects.near {
		if len(histories) == 2*maxNear {
			break
		}
		h, err := e.historyOf(ctx, name)
		if err != nil {
			return err
		} else if h != nil {
			histories = append(histories, *h)
		}
	}
	e.hints, e.order = e.guessFor(ctx, failure, histories...), nil
	isSure := func(h history) bool { return e.hints[h.name] != nil && e.hints[h.name].missing != "" }
	if at := slices.IndexFunc(histories, isSure); at > 0 {
		histories = slices.Concat(histories[at:at+1], histories[:at], histories[at+1:])
	}
	for _, h := range histories {
		e.addWalks(h)
		if e.focus == "" || len(e.order) == 0 {
			e.focus = h.name
		}
		if len(e.order) < maxNear {
			e.order = append(e.order, h.name)
		}
	}
	return nil
}

// historyOf returns a suspect's releases, or nil if it cannot be searched.
func (e *exploration) historyOf(ctx context.Context, name string) (*history, error) {
	if e.isHeld(name) {
		e.passedOver[name] = heldByFlags
		return nil, nil
	}
	h, remarks, err := e.catalog.history(ctx, name)
	e.remark(remarks...)
	if errors.As(err, new(unlisted)) {
		e.passedOver[name] = notOnIndex
		return nil, nil
	}
	return &h, err
}

// isHeld reports whether the user's flags fix a package's version.
func (inv *investigation) isHeld(name string) bool {
	if name == frameworks.Python {
		return inv.options.Replay.Python != ""
	}
	return inv.base.Environment.Pins[name] != "" || inv.base.Environment.Changes(name)
}

// addWalks lays out a package's releases in both directions.
func (e *exploration) addWalks(h history) {
	older, newer := e.layOut(h, 0, e.base), e.layOut(h, h.newest(), e.base)
	newer.NewestFirst = true
	if caller := e.callersDay(h.name); !caller.IsZero() {
		discountBefore(older.Axis, caller)
	}
	for _, w := range []*walk{newWalk(older), newWalk(newer)} {
		if hint := e.hints[h.name]; hint != nil && hint.newer == w.NewestFirst {
			w.hint = hint
			hint.favour(w.releases)
		}
		e.walks[course{h.name, w.NewestFirst}] = w
	}
}

// walkOf returns the walk through a suspect's older or newer releases, or nil if it cannot be searched.
func (e *exploration) walkOf(ctx context.Context, c course) (*walk, error) {
	if e.walks[c] != nil {
		return e.walks[c], nil
	}
	h, err := e.historyOf(ctx, c.name)
	if h == nil || err != nil {
		return nil, err
	}
	if c.name = h.name; e.walks[c] == nil {
		e.addWalks(*h)
	}
	return e.walks[c], nil
}

// first returns the walk that the search starts with, or nil.
func (e *exploration) first() *walk {
	if len(e.order) == 0 {
		return nil
	}
	if newer := e.walks[course{e.order[0], true}]; e.options.FindFix || newer.hint != nil {
		return newer
	}
	return e.walks[course{name: e.order[0]}]
}

// firstSpecs returns the trials that are likely to come after the bad end's.
func (e *exploration) firstSpecs() []trial.Spec {
	w := e.first()
	if w == nil || w.exhausted() {
		return nil
	}
	if at := w.runnableHint(); at >= 0 {
		return w.specsAt(at)
	}
	return w.specsAt(w.beyond(shortStride))[:1]
}

// announce says what the search will take: for the first suspect, and if it comes to the last.
func (e *exploration) announce() {
	w := e.first()
	if w == nil {
		return
	}
	between := halvings(len(w.Edges(w.floor, w.End()))) + 1
	if w.runnableHint() >= 0 {
		between = 1
	}
	plan := e.examiner.estimateFor(w.Axis, between)
	const strides, byDate, newest = 4, 10, maxFixes
	plan.suspects, plan.most = 1, plan.trials+strides+len(e.circumstances(e.base))+newest
	if !e.chosen {
		plan.suspects = len(e.suspects.all())
		plan.most += strides*(len(e.order)-1) + byDate + min(maxFar, len(e.suspects.far))
	}
	e.examiner.announce(plan)
}
