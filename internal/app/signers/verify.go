package signers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

// VerifyOptions say what to verify, and whose signatures it needs.
type VerifyOptions struct {
	Bundle string
	Open   source.Opener
	// Key is a public key's file, and Signer is github:USER. Nil means no requirement.
	// An empty string is an error, so that an unset variable in a script does not turn the check off.
	Key, Signer *string
}

// required is someone who must have signed, with any of their keys.
type required struct {
	name string
	ids  []string
}

// Verify checks a bundle's digests and signatures. A damaged, unsigned or wrongly signed bundle gives a result.
// An error means that the check could not be made.
func Verify(ctx context.Context, options VerifyOptions) (schemas.Verification, error) {
	wanted, err := options.required(ctx)
	if err != nil {
		return schemas.Verification{}, err
	}
	b, err := options.Open(options.Bundle)
	if err == nil {
		defer b.Close()
		err = b.CheckData()
	}
	switch {
	case errors.Is(err, bundle.ErrDamaged) || errors.Is(err, bundle.ErrUnsigned):
		return schemas.Verification{Intact: errors.Is(err, bundle.ErrUnsigned), Signers: []schemas.Signer{}, Reason: err.Error()}, nil
	case err != nil:
		return schemas.Verification{}, err
	}
	return checkSigners(b.Inspection, wanted), nil
}

func (o VerifyOptions) required(ctx context.Context) ([]required, error) {
	if o.Signer != nil && !isGitHubUser(*o.Signer) {
		return nil, fmt.Errorf("--signer %s is not github:USER", *o.Signer)
	}
	var list []required
	for _, given := range []struct {
		flag string
		name *string
	}{{"key", o.Key}, {"signer", o.Signer}} {
		if given.name == nil {
			continue
		}
		ids, err := keyIDs(ctx, *given.name)
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w", given.flag, *given.name, err)
		}
		list = append(list, required{name: *given.name, ids: ids})
	}
	return list, nil
}

// checkSigners returns the result for a bundle that is intact and signed.
func checkSigners(in schemas.Inspection, wanted []required) schemas.Verification {
	result := schemas.Verification{Intact: true, Digest: in.Digest, Signers: in.Signers}
	for _, each := range wanted {
		if !slices.ContainsFunc(in.Signers, func(signer schemas.Signer) bool { return slices.Contains(each.ids, signer.ID) }) {
			result.Reason = "The bundle is intact, but not signed by " + each.name + "."
			return result
		}
	}
	result.Verified = true
	trusted := slices.IndexFunc(in.Signers, func(signer schemas.Signer) bool { return signer.Trusted != "" })
	switch {
	case len(wanted) > 0:
		result.Trusted, result.Reason = true, "The bundle is intact, and signed by "+wanted[len(wanted)-1].name+"."
	case trusted >= 0:
		result.Trusted, result.Reason = true, "The bundle is intact, and signed by a key that you trust: "+in.Signers[trusted].Trusted+"."
	case in.Parent != "":
		result.Reason = "The bundle is intact. It was shrunk from another bundle, and at least one of the two has no signer that you trust."
	default:
		result.Reason = "The bundle is intact. Its signer is not one that you trust: anyone can make a key."
	}
	return result
}
