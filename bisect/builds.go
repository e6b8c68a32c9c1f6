package bisect

import (
	"context"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file tells a release from its build. Few releases have any one label, so a search often crosses from +cu126 to +cu128.

// buildTest has the versions at a boundary, with their labels.
type buildTest struct {
	passing, failing string
	// mixture is the failing release in the passing one's build. It is nil if that gave no answer.
	mixture *answer
}

func (t *buildTest) isToBlame() bool { return t != nil && t.mixture != nil && t.mixture.good() }

// isOpen reports whether the build may be what matters.
func (t *buildTest) isOpen() bool { return t != nil && (t.mixture == nil || t.mixture.good()) }

// crossBuilds returns nil where both sides have one label, or are the very builds that their points name.
func (inv *investigation) crossBuilds(ctx context.Context, at boundary) (*buildTest, error) {
	if at.passing == nil {
		return nil, nil
	}
	name := at.releases.Name
	test := &buildTest{passing: at.passing.run.Packages[name], failing: at.failing.run.Packages[name]}
	isNamed := func(position int) bool {
		release := at.releases.List[position]
		return !release.Listed(name) || pep440.Label(release.Label) != ""
	}
	if pep440.Label(test.passing) == pep440.Label(test.failing) || isNamed(at.good) || isNamed(at.bad) {
		return nil, nil
	}
	version, requirement := at.failing.Label, name+"==="+at.failing.Label
	if label := pep440.Label(test.passing); label != "" {
		version += "+" + label
		requirement = name + "==" + version
	}
	q := question{role: crossed, name: name, Point: axis.Point{Label: at.failing.Label, Python: at.failing.Python, Spec: at.holding()}}
	q.Spec = q.Spec.With(trial.Change{Name: name, Requirement: requirement})
	q.changes = []schemas.Change{{Name: "the build", From: test.failing, To: version}}
	mixture, err := inv.examiner.ask(ctx, q)
	if err != nil || at.failing.compare(mixture) == search.Skip {
		return test, err
	}
	test.mixture = mixture
	if mixture.good() {
		err = inv.examiner.confirm(ctx, mixture)
	}
	return test, err
}
