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
		Description: `Anyone with your public key can check that a bundle is yours, with reprobox or cosign. The key pair is created
on first use. Bundles signed by a key that you trust run even if the sandbox is incomplete or unavailable.

  reprobox key > me.pub
  reprobox key trust colleague.pub --name colleague
  reprobox key trust bug.reprobox.tar.gz
  reprobox key untrust colleague`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "name", Usage: "save the trusted key as `NAME` (default: the argument)"}},
		Action: func(c *cli.Context) error {
			args := positional(c)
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
			fmt.Fprintf(s.err, "key %s (the private key is in %s)\n", described.ID, described.Path)
			_, err = fmt.Fprint(s.out, described.PublicKey)
			return err
		},
	}
}

func sshKeyFlag() cli.Flag {
	return &cli.StringFlag{Name: "ssh-key", Usage: "also sign with the SSH key in `FILE`, or with \"agent\" for ssh-agent's first key (default: $REPROBOX_SSH_KEY)"}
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
