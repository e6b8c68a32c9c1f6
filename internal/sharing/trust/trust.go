// Package trust keeps the list of signers whose bundles the user may run without a complete sandbox.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// You is the name of the user's own key.
const You = "you"

// OwnKey returns the user's signing key, making it on first use.
func OwnKey() (*bundle.Key, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	return bundle.LoadKey(home)
}

func listFile() (string, error) {
	home, err := dirs.Home()
	return filepath.Join(home, "trusted-keys.json"), err
}

// List maps the IDs of the trusted keys to the user's names for them.
func List() (map[string]string, error) {
	keys := map[string]string{}
	file, err := listFile()
	if err != nil {
		return keys, nil //nolint:nilerr // with no home there is no list
	}
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &keys)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the trusted keys in %s: %w", file, err)
	}
	return keys, nil
}

// Describe returns the user's own key, with the list of trusted keys.
func Describe() (schemas.Key, error) {
	key, err := OwnKey()
	if err != nil {
		return schemas.Key{}, err
	}
	described := key.Describe()
	described.Trusted, err = List()
	return described, err
}

// Add trusts some keys, under one name.
func Add(name string, ids []string) error {
	return change(func(keys map[string]string) error {
		for _, id := range ids {
			keys[id] = name
		}
		return nil
	})
}

// Remove stops trusting the key with an ID, or all keys with a name.
func Remove(idOrName string) error {
	return change(func(keys map[string]string) error {
		before := len(keys)
		maps.DeleteFunc(keys, func(id, name string) bool { return id == idOrName || name == idOrName })
		if len(keys) == before {
			return hint.Add(fmt.Errorf("no trusted key is called %s", idOrName), "run `reprobox key list` to see the trusted keys")
		}
		return nil
	})
}

// change edits the list under a lock, so that concurrent edits are not lost.
func change(edit func(keys map[string]string) error) error {
	file, err := listFile()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return err
	}
	lock := flock.New(file + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	keys, err := List()
	if err == nil {
		err = edit(keys)
	}
	if err != nil {
		return err
	}
	data, _ := json.MarshalIndent(keys, "", "  ") // a map of strings always encodes
	return atomicfile.WriteBytes(file, 0o600, data)
}

// Mark sets Trusted on the trusted signers of a bundle and of its receipts, and reports whether the bundle has a trusted signer.
// Trust depends on who wrote the code: a trusted user who only shrank an untrusted bundle does not count.
func Mark(in *schemas.Inspection) (bool, error) {
	keys, err := List()
	if err != nil {
		return false, err
	}
	// A user with no key, or no home to keep one in, has signed nothing.
	if home, err := dirs.Home(); err == nil {
		if own, err := bundle.ReadKey(home); err == nil {
			keys[own.Describe().ID] = You
		}
	}
	for i := range in.Receipts {
		in.Receipts[i].Signer.Trusted = keys[in.Receipts[i].Signer.ID]
	}
	for _, signers := range Authors(in.Description) {
		if !slices.ContainsFunc(signers, func(id string) bool { return keys[id] != "" }) {
			keys = nil
		}
	}
	trusted := false
	for i := range in.Signers {
		in.Signers[i].Trusted = keys[in.Signers[i].ID]
		trusted = trusted || in.Signers[i].Trusted != ""
	}
	return trusted, nil
}

// Authors returns the signers of each bundle that d was derived from. A parent with no recorded signers gives one empty list.
func Authors(d schemas.Description) [][]string {
	if d.Parent != "" && len(d.Authors) == 0 {
		return [][]string{{}}
	}
	return d.Authors
}
