package trial

import (
	"slices"

	"github.com/reprobox/reprobox/schemas"
)

// The private inputs that a run can have. These strings are values of private_inputs in results and receipts, so they must not change.
const (
	PrivateAllowed = "--allow-private"
	PrivateHub     = "Hugging Face files that may not be public"
	PrivateGit     = "git's logins"
	PrivateImage   = "an image registry's login"
	PrivateIndex   = "a package index's login"
	PrivateSource  = "a checkout or a wheel from no index"
	WeakSandbox    = "no full sandbox"
)

// PrivateInputs names what the spec gives the code access to, beyond the bundle and public data. The
// runner adds what depends on the machine.
func (s Spec) PrivateInputs() (inputs []string) {
	isOwnBuild := func(c Change) bool { return c.IsSource() || c.Wheel != "" }
	for name, opened := range map[string]bool{
		PrivateAllowed:     s.Limits.AllowPrivate,
		PrivateSource:      slices.ContainsFunc(s.Environment.With, isOwnBuild),
		WeakSandbox:        s.Limits.NoSandbox,
		"--allow-build":    s.Environment.AllowBuild,
		"--allow-download": len(s.Limits.AllowDownload) > 0,
		"--allow-network":  s.Limits.AllowNetwork,
		"--env":            s.Variables.FromUser,
		"--here":           s.Environment.AsInstalled,
	} {
		if opened {
			inputs = schemas.JoinInputs(inputs, name)
		}
	}
	return inputs
}
