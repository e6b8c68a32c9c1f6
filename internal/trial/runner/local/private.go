package local

import (
	"context"
	"fmt"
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

// This file decides whether a bundle may use the user's logins, and names those that a run may have had.

// MayUseLogins reports whether the user's tokens and logins may fetch what a bundle names.
func MayUseLogins(b *bundle.Bundle, spec trial.Spec) (bool, error) {
	if spec.Limits.AllowPrivate {
		return true, nil
	}
	return Trusted(b, spec)
}

// privateInputs adds to a spec's own those that this machine gives its environment. That is before it is built,
// since a package's build can read them too, and its error is quoted.
func (r *Runner) privateInputs(ctx context.Context, spec trial.Spec, mechanism sandbox.Mechanism, logins bool) (inputs []string) {
	if !mechanism.Complete() {
		inputs = append(inputs, trial.WeakSandbox)
	}
	if spec.Environment.AsInstalled {
		return inputs
	}
	if logins && slices.ContainsFunc(r.bundle.Packages, func(p schemas.Package) bool { return p.Use != "" && trial.CommitVersion(p) != "" }) {
		inputs = append(inputs, trial.PrivateGit)
	}
	if r.manager.HasIndexLogin(ctx) {
		inputs = append(inputs, trial.PrivateIndex)
	}
	ref := spec.Environment.Image
	if ref == trial.Captured && logins {
		ref, _ = trial.CapturedImage(r.bundle.Fingerprint) // the builder reports a mistake
	}
	if ref != "" && ref != trial.Captured && image.HasLogin(ref) {
		inputs = append(inputs, trial.PrivateImage)
	}
	return inputs
}

// publicPackages is a Builder that refuses an installation with a package which only the user's login finds.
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
	maps.DeleteFunc(listings, func(_ string, listing pyenv.Listing) bool { return listing != pyenv.BehindLogin })
	if len(listings) == 0 {
		return in, nil
	}
	in.Close()
	return nil, &trial.UnbuildableError{Reason: fmt.Sprintf("only an index that needs your login has %s. A bundle that you do not trust gets such a package only with --allow-private.",
		strings.Join(slices.Sorted(maps.Keys(listings)), ", "))}
}
