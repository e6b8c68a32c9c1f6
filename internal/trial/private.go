package trial

import (
	"slices"

	"github.com/reprobox/reprobox/schemas"
)

// The private inputs that a run can have, as a result names them.
const (
	PrivateAllowed = "--allow-private"
	PrivateHub     = "Hugging Face files that may not be public"
	PrivateGit     = "git's logins"
	PrivateImage   = "an image registry's login"
	PrivateIndex   = "a package index's login"
	PrivateSource  = "a checkout or a wheel from no index"
	WeakSandbox    = "no full sandbox"
)

// PrivateInputs names what a spec by itself opens to the code, beyond the bundle and what is public. A runner adds what only it can know.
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
