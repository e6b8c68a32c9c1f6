package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
)

func keyCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "key",
		Usage:     "print your public key, or choose whose keys you trust",
		ArgsUsage: "[list | trust KEY|BUNDLE|github:USER | untrust NAME|ID]",
		Description: `Whoever has your public key can check that a bundle is yours, with reprobox or with cosign. The pair
is made on first use. Bundles of a key that you trust run even where isolation is partial or absent.

  reprobox key > me.pub
  reprobox key trust colleague.pub --name colleague
  reprobox key trust bug.reprobox.tar.gz
  reprobox key untrust colleague`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "name", Usage: "call the trusted key `NAME` (default: as it was given)"}},
		Action: func(c *cli.Context) error {
			args := words(c)
			if err := s.changeTrust(c, args); err != nil {
				return err
			}
			key, err := trust.OwnKey()
			if err != nil {
				return err
			}
			described := key.Describe()
			if described.Trusted, err = trust.List(); err != nil {
				return err
			}
			if len(args) > 0 || c.Bool("json") {
				return s.show(c, described, report.Keys(described))
			}
			fmt.Fprintf(s.err, "key %s, whose private half is %s\n", described.ID, described.Path)
			_, err = fmt.Fprint(s.out, described.PublicKey)
			return err
		},
	}
}

func sshKeyFlag() cli.Flag {
	return &cli.StringFlag{Name: "ssh-key", Usage: "sign with the SSH key in `FILE` too, or with agent's first (default: $REPROBOX_SSH_KEY)"}
}

func (s streams) changeTrust(c *cli.Context, args []string) error {
	switch {
	case len(args) == 0 || slices.Equal(args, []string{"list"}):
		return nil
	case len(args) == 2 && args[0] == "untrust":
		return trust.Change(func(keys map[string]string) error {
			before := len(keys)
			if maps.DeleteFunc(keys, func(id, name string) bool { return id == args[1] || name == args[1] }); len(keys) == before {
				return fmt.Errorf("no trusted key is called %s; `reprobox key list` shows them", args[1])
			}
			return nil
		})
	case len(args) != 2 || args[0] != "trust":
		return errors.New("usage: reprobox key " + c.Command.ArgsUsage)
	}
	ids, err := keyIDs(c, args[1])
	if err != nil && !strings.HasPrefix(args[1], "github:") {
		b, openErr := s.open(c, args[1])
		if openErr != nil {
			return fmt.Errorf("%s is neither a public key nor a bundle: %w", args[1], openErr)
		}
		defer b.Close()
		// Anyone can add their signature to a bundle, so trusting all of them could trust a stranger.
		if len(b.Signers) > 1 {
			return fmt.Errorf("%s has %d signers; save the one you mean from `reprobox verify --json`, and trust that file", args[1], len(b.Signers))
		}
		ids, err = []string{b.Signers[0].ID}, nil
	}
	if err != nil {
		return err
	}
	return trust.Change(func(keys map[string]string) error {
		for _, id := range ids {
			keys[id] = cmp.Or(c.String("name"), args[1])
		}
		return nil
	})
}

// keyIDs returns the IDs of the key in a file, or of those that github:USER has published.
func keyIDs(c *cli.Context, name string) (ids []string, err error) {
	var keys []string
	if strings.HasPrefix(name, "github:") {
		keys, err = source.PublishedKeys(c.Context, name)
	} else if info, statErr := os.Stat(name); statErr == nil && info.Size() > 1<<16 {
		err = errors.New("it is too large for a public key")
	} else {
		var text string
		text, err = textfile.Read(name)
		keys = []string{text}
	}
	for _, key := range keys {
		id, keyErr := bundle.KeyID([]byte(key))
		ids, err = append(ids, id), cmp.Or(err, keyErr)
	}
	return ids, err
}
