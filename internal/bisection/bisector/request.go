package bisector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Request is one bisection. See bisect.Options for the meaning of its fields.
type Request struct {
	question.Flags
	Pre    bool
	Repo   string
	Jobs   int
	Budget time.Duration

	Progress        trial.Progress
	Planned, Likely func(sentence string)
	Started         func(name, version string, left int)
	Finished        func(schemas.Trial)
}

func (r Request) bounded() bool { return r.Good != "" || r.Bad != "" || r.Versions != nil || r.FindFix }

// Validate returns an error for the first mistake in a request, in terms of the command-line flags.
func (r Request) Validate() error {
	switch {
	case r.Spec.Environment.AsInstalled:
		return errors.New("bisect installs each release, so it cannot run in an existing environment")
	case r.Budget < 0:
		return errors.New("--budget cannot be negative")
	case r.Confirm < 0:
		return errors.New("--confirm cannot be negative")
	case r.Jobs < 0:
		return errors.New("--jobs cannot be negative")
	case pep508.Normalize(r.Package) == frameworks.Python && r.Spec.Environment.Python != "":
		return hint.Add(errors.New("--package python searches Python versions, but --python pins one"), "use one or the other")
	case cuda.IsLibrary(pep508.Normalize(r.Package)) && r.Spec.Environment.CUDA == trial.Host:
		return hint.Add(fmt.Errorf("--package %s searches that library's versions, but --cuda host uses the one on this machine", r.Package), "use one or the other")
	case r.GoodEnv != nil && (r.bounded() || r.Package != ""):
		return hint.Add(errors.New("--good-env picks the package and its bounds itself"), "leave out --package, --good, --bad, --versions and --find-fix")
	}
	return cmp.Or(r.Spec.Validate(), r.validateImages())
}

func (r Request) validateImages() error {
	switch {
	case r.Images == nil:
		return nil
	case len(r.Images) < 2:
		return errors.New("--images needs at least two images, the oldest first")
	case r.bounded() || r.Package != "" || r.GoodEnv != nil || r.Spec.Environment.Image != "":
		return hint.Add(errors.New("--images picks the image, the package and its bounds itself"),
			"leave out --image, --good-env, --package, --good, --bad, --versions and --find-fix")
	}
	for i, point := range axis.OfImages(r.Images, r.Spec).Points {
		if slices.Contains(r.Images[:i], point.Label) {
			return fmt.Errorf("--images names %s twice", point.Label)
		}
		if err := point.Spec.Validate(); err != nil {
			return fmt.Errorf("--images: %w", err)
		}
	}
	return nil
}
