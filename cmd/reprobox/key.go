package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/signers"
	"github.com/reprobox/reprobox/internal/present/report"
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
			described, err := trust.Describe()
			if err != nil {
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
		return trust.Remove(args[1])
	case len(args) == 2 && args[0] == "trust":
		return signers.Trust(c.Context, signers.TrustOptions{Signer: args[1], Name: c.String("name"), Open: s.opener(c)})
	}
	return errors.New("usage: reprobox key " + c.Command.ArgsUsage)
}
