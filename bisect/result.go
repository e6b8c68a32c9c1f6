package bisect

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// wording turns findings into the result. This file fills in its fields, and sentences.go has its words.
type wording struct {
	digest  string
	code    *trial.Code
	options Options
}

func (w wording) result(found findings) *schemas.Bisection {
	r := &schemas.Bisection{
		Digest: w.digest, Outcome: schemas.Inconsistent, Boundary: schemas.Boundary{Package: found.focus, Untested: []string{}},
		AlsoChanged: []schemas.Change{}, Trials: []schemas.Trial{}, Differences: found.surroundings, Unfinished: found.unfinished,
		PrivateInputs: schemas.JoinInputs(w.options.spec().PrivateInputs(), privateInputs(slices.Concat(found.answers, found.further))...),
	}
	for _, each := range found.remarks {
		addNotes(r, remarkSentence(each))
	}
	if end := found.badEnd; end != nil {
		r.Machine, r.Fingerprint, r.Isolation, r.StandIns = end.run.Machine, end.run.Fingerprint, &end.run.Isolation, end.run.StandIns
	}
	switch c := found.conclusion.(type) {
	case located:
		w.addLocated(r, c)
	case tooOld:
		w.addBoundary(r, c.boundary)
		r.Reason = tooOldSentence(c)
	case outOfReach:
		w.addBoundary(r, c.boundary)
		r.Reason = outOfReachSentence(c)
	case changedTogether:
		r.Outcome, r.Package, r.Reason = schemas.Range, "", togetherSentence(c)
		r.AlsoChanged = changesBetween(c.passing, c.failing)
	case outOfTime:
		switch {
		case c.within == nil:
		case len(c.within.otherChanges()) > 0:
			r.Outcome, r.Package, r.AlsoChanged = schemas.Range, "", changesBetween(c.within.passing, c.within.failing)
		default:
			w.addBoundary(r, *c.within)
			r.Outcome, found.confidence = schemas.Range, 0
		}
		r.Reason = outOfTimeSentence(c)
	case notInstalled:
		r.Outcome, r.Reason = schemas.NotAVersionBug, notInstalledSentence(c)
	case uncleared:
		r.Reason = openSentence(c)
		w.askForRealData(r)
	case lacksInput:
		r.Reason, r.Needs = lacksInputSentence(c), c.answer.run.Needs
	case brokenUpgrade:
		w.addUpgrade(r, c)
	case brokenImage:
		w.addImage(r, c)
	case noVersion:
		w.addNoVersion(r, c)
		if slices.ContainsFunc(c.passing, changesSeed) && found.seed != "" {
			r.Reason += " " + seedSentence(found.seed)
		}
	case noFailure:
		r.Reason, r.StandIns = openSentence(c), c.badEnd.run.StandIns
		addNotes(r, c.badEnd.run.Notes...)
		if r.Needs = c.badEnd.run.Needs; w.code.Check != nil && w.code.Check.Real != nil {
			r.Needs = w.code.Check.Real
		}
	default:
		r.Reason = openSentence(c)
	}
	if r.Outcome == schemas.Found || r.Outcome == schemas.Range && r.LastGood+r.FirstFixed != "" {
		r.Confidence = found.confidence
	}
	if rate := found.rate; rate.runs > 0 {
		r.FailureRate, r.Confidence = rate.share(), rate.confidence
		if r.Outcome != schemas.Inconsistent {
			r.Reason += " " + rateSentence(rate)
		}
	}
	w.addWorkarounds(r, found.workarounds)
	addCoverage(r, found)
	addTrials(r, found.answers)
	if w.code.Symptom.Compares() {
		w.addShifts(r, found)
	}
	if found.commits != nil {
		addCommits(r, found.commits)
	}
	return r
}

func privateInputs(answers []*answer) (inputs []string) {
	for _, a := range answers {
		inputs = schemas.JoinInputs(inputs, slices.Concat(a.run.PrivateInputs, a.longest().run.PrivateInputs)...)
	}
	return inputs
}

// addTrials lists each trial once, and among the package's own if it answers for one of its releases.
func addTrials(r *schemas.Bisection, answers []*answer) {
	isOwn := func(a *answer) bool { return a.role == onAxis && a.name == r.Package }
	for _, a := range answers {
		listedAsOwn := slices.ContainsFunc(answers, func(other *answer) bool { return isOwn(other) && other.borrowed && other.run == a.run })
		switch {
		case isOwn(a):
			r.Trials = append(r.Trials, trialOf(a))
		case !a.borrowed && !listedAsOwn:
			r.OtherTrials = append(r.OtherTrials, trialOf(a))
		}
	}
}

func (w wording) addWorkarounds(r *schemas.Bisection, older []boundary) {
	for _, b := range older {
		captured := b.releases.Points[b.releases.End()].Label
		r.Workarounds = append(r.Workarounds, schemas.Change{Name: b.releases.Name, From: captured, To: b.passing.Label})
	}
	if r.Workarounds != nil {
		r.Reason += " " + workaroundSentence(r.Workarounds)
	}
}

func addCoverage(r *schemas.Bisection, found findings) {
	r.Searched, r.NotSearched = []schemas.Searched{}, []schemas.NotSearched{}
	for _, each := range found.searched {
		searched := schemas.Searched{Package: each.name, Oldest: each.oldest.version(each.name), Newest: each.newest.version(each.name), Python: each.oldest.python()}
		if !each.released.IsZero() {
			searched.Released = each.released.Format(time.DateOnly)
		}
		r.Searched = append(r.Searched, searched)
	}
	for _, each := range found.omitted {
		r.NotSearched = append(r.NotSearched, schemas.NotSearched{Package: each.name, Reason: omissionSentence(each)})
	}
}

// changesBetween lists what differs between two trials, Python included.
func changesBetween(older, newer *answer) []schemas.Change {
	from, to := packagesAndLibraries(older.run), packagesAndLibraries(newer.run)
	from[frameworks.Python], to[frameworks.Python] = older.python(), newer.python()
	return freeze.Changes("", from, to)
}

func changesSeed(a *answer) bool { return len(a.changes) == 1 && a.changes[0].Name == seedVariable }

func (r failureRate) share() float64 { return float64(r.failed) / float64(r.runs) }

func addNotes(r *schemas.Bisection, notes ...string) {
	for _, note := range notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func trialOf(a *answer) schemas.Trial {
	t := schemas.Trial{
		Package: a.name, Version: versionOf(a.question), Change: alteration(a.question), Yanked: a.Yanked,
		Verdict: a.run.Verdict, Reason: a.run.Reason, Match: a.run.Match, Measure: a.run.Measure,
		Seconds: math.Round(a.seconds*1000) / 1000, Confirmation: a.confirmation, Resumed: a.resumed,
		GotPast: a.run.GotPast, StoppedEarly: a.run.StoppedEarly, StillBroken: a.run.StillBroken,
	}
	if a.runs > 1 {
		t.Runs = a.runs
	}
	if !a.Released.IsZero() {
		t.Released = a.Released.Format(time.DateOnly)
	}
	if f := a.run.Fingerprint; f != nil {
		t.CUDA, t.CuDNN = host.Loaded(*f, "cuda"), host.Loaded(*f, "cudnn")
	}
	return t
}

func (w wording) addLocated(r *schemas.Bisection, found located) {
	w.addBoundary(r, found.boundary)
	r.Reason, r.Culprit, r.Reworded = locatedSentence(found), strings.Join(found.culprits, " and "), found.rewordedUntil
	if found.passing != nil && w.options.Versions == nil && found.releases.Base.Environment.AsOf.IsZero() { // no flag gives a date
		r.Repeat = w.repeatFlags(found.boundary)
	}
	if found.failing.reworded(&w.code.Failure) {
		addNotes(r, rewordingNote(found))
	}
	if fix := found.fix; fix != nil && fix.sharp() {
		r.LastBad, r.FirstFixed = fix.failing.Label, fix.passing.Label
	}
}

func (w wording) addUpgrade(r *schemas.Bisection, found brokenUpgrade) {
	for i, each := range found.breaks {
		fields := boundaryFields(each.boundary)
		fields.Together = each.together
		if i == 0 {
			w.addBoundary(r, each.boundary)
			r.Together = each.together
			if !each.build.isOpen() {
				r.Culprit = fields.Package
			}
		} else {
			r.Independent = append(r.Independent, fields)
		}
	}
	r.Reason = upgradeSentence(found)
	if found.unlisted != nil {
		r.Outcome = schemas.Inconsistent
	}
}

// addImage makes a package's boundary the result's own where there is one, and else the image's.
func (w wording) addImage(r *schemas.Bisection, found brokenImage) {
	r.Image = &schemas.Boundary{Package: axis.Image, LastGood: found.passing.Label, FirstBad: found.failing.Label, Untested: []string{}}
	for _, point := range found.images.Points[found.good+1 : found.bad] {
		r.Image.Untested = append(r.Image.Untested, point.Label)
	}
	if len(found.upgrade.breaks) > 0 && found.upgrade.unlisted == nil && !found.upgrade.breaks[0].build.isToBlame() {
		w.addUpgrade(r, found.upgrade)
		r.Reason = imageSentence(*r.Image) + " In it, " + r.Reason
		return
	}
	r.Outcome, r.Boundary, r.Reason = schemas.Found, *r.Image, imageSentence(*r.Image)+" "+withinImageSentence(found)
	if len(r.Untested) > 0 {
		r.Outcome = schemas.Range
	}
	r.AlsoChanged, r.Differences = changesBetween(found.passing, found.failing), found.system
	addNotes(r, slices.Concat(found.passing.run.Notes, found.failing.run.Notes)...)
}

func (w wording) addNoVersion(r *schemas.Bisection, found noVersion) {
	r.Outcome, r.Reason = schemas.NotAVersionBug, groundSentence(found.ground, r.Differences)
	for _, a := range found.passing {
		r.PassesWith = append(r.PassesWith, alteration(a.question))
	}
	if newest := found.newest; newest != nil && newest.good() {
		r.PassesWith = append(r.PassesWith, withNewest(newest))
	} else if newest != nil {
		addNotes(r, newestNote(newest))
	}
	switch {
	case r.PassesWith != nil:
		r.Reason += " " + passesSentence(r.PassesWith)
	case len(r.StandIns) > 0 && !doesNotParse(&w.code.Failure):
		// Synthetic data may fail on every release for a reason of its own, so nothing is cleared.
		r.Outcome = schemas.Inconsistent
		w.askForRealData(r)
	default:
		r.Reason += diagnosisSentences(w.code.Diagnosis)
	}
}

func (w wording) askForRealData(r *schemas.Bisection) {
	for _, standIn := range w.code.StandIns {
		if slices.Contains(r.StandIns, standIn.Name) {
			r.Needs = append(r.Needs, standIn.Real...)
		}
	}
	if len(r.StandIns) > 0 {
		r.Reason += " " + standInSentence(r.StandIns, r.Needs)
	}
}

// addBoundary makes a boundary the result's own.
func (w wording) addBoundary(r *schemas.Bisection, b boundary) {
	r.Outcome, r.Boundary = schemas.Range, boundaryFields(b)
	if b.sharp() {
		r.Outcome = schemas.Found
	}
	addBeyond(r, b)
	if b.passing == nil {
		return
	}
	older, newer := b.inOrder()
	r.AlsoChanged = b.otherChanges()
	addNotes(r, slices.Concat(older.run.Notes, newer.run.Notes)...)
	r.Links = w.links(b.releases.Name, older.Label, newer.Label)
	if b.build.isToBlame() {
		r.Outcome, r.Boundary, r.Links = schemas.Inconsistent, schemas.Boundary{Package: b.releases.Name, Untested: []string{}}, nil
		r.PassesWith = []string{alteration(b.build.mixture.question)}
	}
}

func boundaryFields(b boundary) schemas.Boundary {
	var passing string
	if b.passing != nil {
		passing = b.passing.Label
	}
	fields := schemas.Boundary{Package: b.releases.Name, Untested: b.untested()}
	if b.releases.NewestFirst {
		fields.LastBad, fields.FirstFixed = b.failing.Label, passing
	} else {
		fields.LastGood, fields.FirstBad = passing, b.failing.Label
	}
	return fields
}

func packagesAndLibraries(run *schemas.Replay) map[string]string {
	all := map[string]string{}
	maps.Copy(all, run.Packages)
	if f := run.Fingerprint; f != nil {
		all["CUDA"+schemas.LoadedSuffix], all["cuDNN"+schemas.LoadedSuffix] = host.Loaded(*f, "cuda"), host.Loaded(*f, "cudnn")
	}
	return all
}

// repeatFlags go straight to a boundary, beside the flags that the user gave.
func (w wording) repeatFlags(b boundary) []string {
	name, env := b.releases.Name, b.releases.Base.Environment
	if name == w.options.name() {
		name = w.options.Package
	}
	flags := []string{"--package", name, "--good", inFull(b.passing.Label), "--bad", inFull(b.ofCapturedError().failing.Label)}
	if cuda.IsLibrary(name) && env.CUDA != w.options.Replay.CUDA {
		flags = append(flags, "--cuda", env.CUDA)
	}
	for _, requirement := range env.With[len(w.options.Replay.With):] {
		flags = append(flags, "--with", requirement.String())
	}
	for _, entry := range b.releases.Base.Variables.Set[len(w.options.Replay.Env):] {
		flags = append(flags, "--env", entry)
	}
	if env.Python != w.options.Replay.Python && b.releases.Name != frameworks.Python {
		flags = append(flags, "--python", env.Python)
	}
	return flags
}

var githubPage = regexp.MustCompile(`^https://github\.com/[\w.-]+/([\w-]+)`)

// links leads to the release notes and to the changes in the source, as far as the package's metadata says where they are.
func (w wording) links(name, older, newer string) []string {
	p := findPackage(w.code, name)
	if p == nil {
		return nil
	}
	var links []string
	if strings.HasPrefix(p.ReleaseNotes, "https://") && !strings.ContainsAny(p.ReleaseNotes, " \t\r\n") {
		links = append(links, p.ReleaseNotes)
	}
	parts := githubPage.FindStringSubmatch(p.Repository)
	if parts == nil {
		return links
	}
	home := parts[0]
	if prefix, known := frameworks.TagPrefix(parts[1]); known && pep508.Pinnable(name, older) && pep508.Pinnable(name, newer) {
		return append(links, fmt.Sprintf("%s/compare/%s...%s", home, prefix+older, prefix+newer))
	}
	if links == nil {
		return []string{home + "/releases"}
	}
	return links
}
