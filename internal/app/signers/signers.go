// Package signers verifies who signed a bundle, and adds signers to the user's trusted keys.
package signers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
)

const maxKeyBytes = 1 << 16

// isGitHubUser distinguishes github:USER from the name of a file or a bundle.
func isGitHubUser(name string) bool { return strings.HasPrefix(name, "github:") }

// keyIDs returns the ID of the key in a file, or the IDs of a GitHub user's published keys.
func keyIDs(ctx context.Context, name string) ([]string, error) {
	keys, err := publicKeys(ctx, name)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, key := range keys {
		id, err := bundle.KeyID([]byte(key))
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func publicKeys(ctx context.Context, name string) ([]string, error) {
	if isGitHubUser(name) {
		return source.PublishedKeys(ctx, name)
	}
	if info, err := os.Stat(name); err == nil && info.Size() > maxKeyBytes {
		return nil, errors.New("it is too large for a public key")
	}
	key, err := textfile.Read(name)
	return []string{key}, err
}

// TrustOptions say whom to trust.
type TrustOptions struct {
	// Signer is a public key's file, github:USER, or a bundle with one signer.
	Signer string
	// Name is what to call the keys. By default it is Signer.
	Name string
	Open source.Opener
}

// Trust adds a signer's keys to those that the user trusts.
func Trust(ctx context.Context, options TrustOptions) error {
	ids, err := keyIDs(ctx, options.Signer)
	if err != nil && !isGitHubUser(options.Signer) {
		ids, err = onlySigner(options.Open, options.Signer)
	}
	if err != nil {
		return err
	}
	return trust.Add(cmp.Or(options.Name, options.Signer), ids)
}

func onlySigner(open source.Opener, name string) ([]string, error) {
	b, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("%s is neither a public key nor a bundle: %w", name, err)
	}
	defer b.Close()
	// Anyone can add a signature to a bundle, so trusting all of its signers could trust an attacker.
	if len(b.Signers) > 1 {
		return nil, hint.Add(fmt.Errorf("%s has %d signers", name, len(b.Signers)),
			"save the public key that you want from `reprobox verify --json`, and trust that file")
	}
	if slices.ContainsFunc(trust.Authors(b.Description), func(ids []string) bool { return !slices.Contains(ids, b.Signers[0].ID) }) {
		return nil, hint.Add(fmt.Errorf("%s has code that its signer may not have written, so trusting the signer is not enough", name),
			"if it was shrunk from another bundle, trust the original bundle and this signer's key file")
	}
	return []string{b.Signers[0].ID}, nil
}
