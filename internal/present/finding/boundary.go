package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file describes a boundary among releases or images.

// labelsBetween returns the labels of the points between two sides, in the axis's order.
func labelsBetween(a axis.Axis, sides boundary.Sides) []string {
	labels := []string{}
	for _, point := range a.Points[sides.Good+1 : sides.Bad] {
		labels = append(labels, point.Label)
	}
	return labels
}

func fieldsOf(b *conclude.Boundary) schemas.Boundary {
	fields := schemas.Boundary{Package: b.Releases.Name, Untested: labelsBetween(b.Releases.Axis, b.Sides), Together: b.Together}
	var passing string
	if b.Passing != nil {
		passing = b.Passing.Label
	}
	if b.Releases.NewestFirst {
		slices.Reverse(fields.Untested)
		fields.LastBad, fields.FirstFixed = b.Failing.Label, passing
	} else {
		fields.LastGood, fields.FirstBad = passing, b.Failing.Label
	}
	return fields
}

func (w *writer) addBoundary(b *conclude.Boundary) {
	w.addRange(b)
	older, newer := b.InOrder()
	w.AlsoChanged, w.Links = b.OtherChanges(), w.links(b.Releases.Name, older.Label, newer.Label)
	if !b.Proven {
		w.explain(fmt.Sprintf("%s passes and %s fails.", title(b.Passing.Trial), b.Failing.Label), rangeUnconfirmed)
		return
	}
	if b.Adjacent() {
		w.Outcome = schemas.Found
	}
	w.Culprits, w.Culprit, w.Reworded, w.ByName = b.Culprits, strings.Join(b.Culprits, " and "), b.CapturedMessageSince, b.ByName
	w.Pins, w.Repeat = w.pins(), w.repeatFlags(b)
	if python := b.Passing.Spec.Environment.Python; python != w.q.Spec.Environment.Python && python != pep440.Series(w.q.Code.Fingerprint.Python.Version, 2) {
		w.GoodPython = python
	}
	w.addErrors(b)
	w.explain(w.sentencesOf(b)...)
	if w.q.Versions != nil {
		w.explain("Only the releases in --versions were tried.")
	}
	if fix := b.Fix; fix != nil && fix.Proven {
		w.LastBad, w.FirstFixed = fix.Failing.Label, fix.Passing.Label
		w.explain(headline(fix)...)
	}
	for _, other := range b.Independent {
		sentences := w.sentencesOf(other)
		sentences[0] = "Independently, " + sentences[0]
		w.Independent = append(w.Independent, fieldsOf(other))
		w.explain(sentences...)
	}
	if image := w.Image; image != nil {
		w.explain(imageSentences(*image)...)
	}
	w.noteBoundary(b)
	w.note(slices.Concat(older.Run.Notes, newer.Run.Notes)...)
}

// changesTogether reports whether the packages in b.Together differ across the boundary, rather than being pinned on both sides.
func changesTogether(b *conclude.Boundary) bool {
	return b.Together != nil && b.Passing.Version(b.Together[0].Name) != b.Failing.Version(b.Together[0].Name)
}

// releaseOf names one side of a boundary, with the packages that change with it.
func releaseOf(b *conclude.Boundary, side *ledger.Result) string {
	name := b.Releases.Name + " " + side.Label
	if !changesTogether(b) {
		return name
	}
	var others []string
	for _, change := range b.Together {
		others = append(others, nameAndVersion(change.Name, side.Version(change.Name)))
	}
	return fmt.Sprintf("%s, with %s,", name, strings.Join(others, " and "))
}

// headline returns the two sentences that state where a boundary is.
func headline(b *conclude.Boundary) []string {
	passes := "passes"
	if b.Passing.Longest().Verdict != schemas.Passed {
		passes = "gets past the failure"
	}
	switch {
	case !b.Adjacent():
		return []string{
			fmt.Sprintf("%s %s and %s fails.", releaseOf(b, b.Passing), passes, b.Failing.Label),
			"The releases between them could not be tested: " + list(fieldsOf(b).Untested) + ".",
		}
	case b.Releases.NewestFirst:
		return []string{fmt.Sprintf("%s is the first newer release that %s.", releaseOf(b, b.Passing), passes), b.Failing.Label + " is the last that fails."}
	}
	first := releaseOf(b, b.Failing) + " is the first release that fails"
	if captured := b.OfCapturedError().Failing; captured != b.Failing {
		first += ", and " + captured.Label + " is the first with the reporter's error"
	} else if b.CapturedMessageSince != "" {
		first += ", and " + b.CapturedMessageSince + " is the first with the reporter's message"
	}
	return []string{first + ".", fmt.Sprintf("%s is the last that %s.", b.Passing.Label, passes)}
}

func (w *writer) sentencesOf(b *conclude.Boundary) []string {
	sentences := headline(b)
	if step := w.stepAt(b); step != nil {
		sentences = stepSentences(b, *step.Direct.Run.Measure)
	}
	if b.Build != nil && b.Build.Mixture == nil {
		sentences = append(sentences, fmt.Sprintf("They are different builds, %s and %s, and no trial could show whether the build or the release is to blame.", b.Build.Passing, b.Build.Failing))
	}
	sentences = append(sentences, errorSentences(b)...)
	switch names := strings.Join(changedNames(b.Together), " and "); {
	case b.Together == nil:
	case !changesTogether(b):
		sentences = append(sentences, "These trials also had "+someVersions(b.Together)+", which the failure may need too.")
	case b.Culprits == nil:
		sentences = append(sentences, fmt.Sprintf("It changes together with %s, and no trial could show which is to blame.", names))
	default:
		var versions []string
		for _, name := range b.Culprits {
			versions = append(versions, nameAndVersion(name, b.Passing.Run.Packages[name]))
		}
		sentences = append(sentences, fmt.Sprintf("Its requirements also change %s. %s passes when it is forced to use %s.", names, title(b.Failing.Trial), list(versions)))
	}
	for _, test := range b.Libraries {
		sentences = append(sentences, librarySentence(test))
	}
	return sentences
}

func librarySentence(test conclude.LibraryTest) string {
	name := "CUDA"
	if test.Name == cuda.CuDNN {
		name = "cuDNN"
	}
	if test.Mixture == nil {
		return fmt.Sprintf("%s also changes, from %s to %s, and may be to blame instead: neither release runs with the other's %[1]s.", name, test.From, test.To)
	}
	does := "fails"
	if test.Mixture.Passes() {
		does = "passes"
	}
	shown := fmt.Sprintf("%s %s %s with %s %s", test.Mixture.Name, test.Mixture.Label, does, name, test.Mixture.Changes[0].To)
	switch {
	case test.TakesBoth:
		return fmt.Sprintf("The failure needs both this %s release and this %s: %s, and the good release passes with either version.", test.Mixture.Name, name, shown)
	case test.Blamed:
		return fmt.Sprintf("%s is to blame, not %s: %s.", name, test.Mixture.Name, shown)
	}
	return fmt.Sprintf("%s also changes, from %s to %s, but is not to blame: %s.", name, test.From, test.To, shown)
}

func (w *writer) noteBoundary(b *conclude.Boundary) {
	if first := b.Via; first != nil {
		w.note(fmt.Sprintf("The search first led to %s %s. That release also changes %s, so %[3]s was bisected separately.", first.Releases.Name, first.Failing.Label, b.Releases.Name))
	}
	if b.Inseparable != nil {
		w.note(fmt.Sprintf("%s does not run with the passing environment's packages, so the culprit may be another package that changed: %s.", title(b.Failing.Trial), list(b.Inseparable)))
	}
	if b.Unchecked != nil {
		w.note(fmt.Sprintf("Not ruled out as a second cause: %s. The reporter has a version that is newer than this change, and older versions could not be tested.", list(b.Unchecked)))
	}
	if b.Failing.IsReworded(&w.q.Code.Failure) {
		first, _, _ := strings.Cut(strings.TrimSpace(b.Failing.Run.Failure.Message), "\n")
		w.note(fmt.Sprintf("At %s the same statement fails with a different message: %.200s.", b.Failing.Label, strings.TrimSuffix(first, ".")))
	}
	if day := b.Releases.Base.Environment.AsOf; !day.IsZero() && b.Via == nil {
		w.note(fmt.Sprintf("The search used all packages as of %s. In the reporter's environment, downgrading %s alone does not make the code pass.", dayOf(day), b.Releases.Name))
	}
	if usual, other := w.found.Evidence.BadEnd.RanOn(), b.Passing.RanOn(); other != usual && b.Releases.Name != frameworks.Python {
		if b.Releases.List[b.Good].Supports(usual) {
			w.note(fmt.Sprintf("Older packages needed a Python other than %s, so both releases were run on %s.", usual, other))
		} else {
			w.note(fmt.Sprintf("The releases that pass have no wheels for Python %s, so they were searched on %s.", usual, other))
		}
	}
	if b.Releases.NewestFirst && !w.q.FindFix && w.q.GoodEnv == nil && b.Via == nil {
		if hint := w.q.Hint(b.Releases.Name); hint != nil && hint.Newer {
			w.note("The reporter's release is too old for the code, so newer releases were searched.")
		} else {
			w.note("None of the older releases that were tried passed, so the search looked for a fix instead.")
		}
	}
}

// pins returns the requirements that turn the bad end's environment into that of Finding.Installable, if there is one.
func (w *writer) pins() (pins []string) {
	if !w.found.Installable.Passes() {
		return nil
	}
	for _, change := range ledger.Differences(w.found.Evidence.BadEnd, w.found.Installable) {
		if pep508.Pinnable(change.Name, change.To) {
			pins = append(pins, change.Name+"=="+change.To)
		}
	}
	return pins
}

// repeatFlags returns the flags that, added to the user's, go straight to a boundary. It returns nil if no flags can do that.
func (w *writer) repeatFlags(b *conclude.Boundary) []string {
	name, base, own := b.Releases.Name, b.Releases.Base, w.q.Spec
	if w.q.Versions != nil || w.q.GoodEnv != nil || w.q.Images != nil || !base.Environment.AsOf.IsZero() {
		return nil
	}
	if extras := own.Environment.Extras; extras != nil && name == pep508.Normalize(w.q.Package) {
		name = extras[0]
	}
	flags := []string{"--package", name, "--good", catalog.InFull(b.Passing.Label), "--bad", catalog.InFull(b.OfCapturedError().Failing.Label)}
	if cuda.IsLibrary(name) && base.Environment.CUDA != own.Environment.CUDA {
		flags = append(flags, "--cuda", base.Environment.CUDA)
	}
	for _, change := range base.Environment.With {
		if !own.Environment.Changes(change.Name) {
			flags = append(flags, "--with", change.String())
		}
	}
	for _, entry := range base.Variables.Set[len(own.Variables.Set):] {
		flags = append(flags, "--env", entry)
	}
	if base.Environment.Python != own.Environment.Python && name != frameworks.Python {
		flags = append(flags, "--python", base.Environment.Python)
	}
	return flags
}

var githubPage = regexp.MustCompile(`^https://github\.com/[\w.-]+/([\w-]+)`)

// links returns the URLs of the release notes and of the source changes, as far as the package's metadata gives them.
func (w *writer) links(name, older, newer string) []string {
	p := w.q.Code.Package(name)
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

func (w *writer) blameBuild(b *conclude.Boundary) {
	mixture := b.Build.Mixture
	w.own, w.AlsoChanged, w.PassesWith = b.Releases.Axis, b.OtherChanges(), []string{describeChange(mixture.Trial)}
	w.explainBuild(b)
}

func (w *writer) explainBuild(b *conclude.Boundary) {
	name := b.Releases.Name
	w.explain(fmt.Sprintf("The build matters: %s fails as %s, and passes as %s.", name, b.Build.Failing, b.Build.Mixture.Run.Packages[name]), "No release is known to be at fault.")
}

func (w *writer) addImage() {
	if image := w.found.Image; image != nil {
		w.Image = &schemas.Boundary{Package: axis.Image, LastGood: image.Passing.Label, FirstBad: image.Failing.Label, Untested: labelsBetween(image.Images, image.Sides)}
	}
}

func imageSentences(b schemas.Boundary) []string {
	if len(b.Untested) > 0 {
		return []string{fmt.Sprintf("The image %s passes and %s fails.", b.LastGood, b.FirstBad), "The images between them could not be tested: " + list(b.Untested) + "."}
	}
	return []string{b.FirstBad + " is the first image that fails.", b.LastGood + " is the last that passes."}
}

// blameImage describes a failing image in which no package's release could be blamed.
func (w *writer) blameImage(in conclude.InImage) {
	const elsewhere = "so the cause is elsewhere: Python, a system library, an environment variable, or a package that was added, removed or rebuilt."
	image := w.found.Image
	w.Outcome, w.Boundary, w.own = schemas.Range, *w.Image, image.Images
	w.AlsoChanged, w.Differences = ledger.Differences(image.Passing, image.Failing), image.System
	w.note(slices.Concat(image.Passing.Run.Notes, image.Failing.Run.Notes)...)
	if !image.Proven {
		w.explain(fmt.Sprintf("The image %s passes and %s fails.", w.LastGood, w.FirstBad), rangeUnconfirmed)
		return
	}
	if image.Adjacent() {
		w.Outcome = schemas.Found
	}
	w.explain(imageSentences(*w.Image)...)
	switch reverted := in.Reverted; {
	case w.found.Unfinished:
		w.explain("The budget ran out before a package in the image could be blamed.")
	case in.Build != nil:
		w.explainBuild(in.Build)
	case reverted == nil:
		w.explain("The packages that the code uses have the same versions in both images, " + elsewhere)
	case reverted.Reproduces():
		w.explain("It still fails with the passing image's package versions, " + elsewhere)
	case reverted.Passes():
		w.explain("It passes with the passing image's Python packages, but no single package was shown to be the cause.")
	default:
		w.explain("The cause inside the image is unknown, since it could not be tested with the passing image's Python packages.", asSentence(reverted.Run.Reason))
		w.hint(reverted.Run.Hints...)
	}
}

// Likely describes a boundary that is not yet proven. It returns "" for any other finding.
func Likely(found conclude.Finding) string {
	b, isBoundary := found.Outcome.(*conclude.Boundary)
	if !isBoundary || b.Proven || !b.Narrowed || !b.Adjacent() {
		return ""
	}
	if b.Releases.NewestFirst {
		return fmt.Sprintf("Likely, but not yet confirmed: %s %s is the first newer release that passes.", b.Releases.Name, b.Passing.Label)
	}
	return fmt.Sprintf("Likely, but not yet confirmed: %s %s is the first release that fails.", b.Releases.Name, b.Failing.Label)
}
