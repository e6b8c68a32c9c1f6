package local

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file decides whether a bundle may use the user's credentials, and names those that a run may have had.

// MayUseCredentials reports whether the user's credentials may be used to fetch what a bundle names.
func MayUseCredentials(b *bundle.Bundle, spec trial.Spec) (bool, error) {
	if spec.Limits.AllowPrivate {
		return true, nil
	}
	return Trusted(b, spec)
}

// privateInputs returns the private inputs that this machine adds to a spec's own. They are listed before the environment
// is built, because a package's build can read them too, and its error is quoted.
func (r *Runner) privateInputs(ctx context.Context, spec trial.Spec, mechanism sandbox.Mechanism, mayUseCredentials bool) (inputs []string) {
	if !mechanism.Complete() {
		inputs = append(inputs, trial.WeakSandbox)
	}
	if spec.Environment.AsInstalled {
		return inputs
	}
	if mayUseCredentials && slices.ContainsFunc(r.bundle.Packages, func(p schemas.Package) bool { return p.Use != "" && trial.CommitVersion(p) != "" }) {
		inputs = append(inputs, trial.PrivateGit)
	}
	if r.manager.HasIndexCredentials(ctx) {
		inputs = append(inputs, trial.PrivateIndex)
	}
	ref := spec.Environment.Image
	if ref == trial.Captured && mayUseCredentials {
		ref, _ = trial.CapturedImage(r.bundle.Fingerprint) // the builder reports a mistake
	}
	if ref != "" && ref != trial.Captured && image.HasCredentials(ref) {
		inputs = append(inputs, trial.PrivateImage)
	}
	return inputs
}

// publicPackages is a Builder that refuses an installation if any package is available only with the user's credentials.
type publicPackages struct {
	builder.Builder
	manager *pyenv.Manager
}

func (b publicPackages) Build(ctx context.Context, spec trial.Spec) (*builder.Installation, error) {
	in, err := b.Builder.Build(ctx, spec)
	if err != nil {
		return nil, err
	}
	listings := b.manager.Listings(ctx, in.Packages.Versions())
	maps.DeleteFunc(listings, func(_ string, listing pyenv.Listing) bool { return listing != pyenv.NeedsCredentials })
	if len(listings) == 0 {
		return in, nil
	}
	in.Close()
	why := trial.Explain("the bundle is untrusted, and only an index that needs your credentials has %s.", strings.Join(slices.Sorted(maps.Keys(listings)), ", "))
	return nil, &trial.UnbuildableError{Explanation: *why.WithHint("pass --allow-private to let the bundle use your private packages")}
}
