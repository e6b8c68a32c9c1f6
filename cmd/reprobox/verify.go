package main

import (
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/signers"
	"github.com/reprobox/reprobox/internal/present/report"
)

func verifyCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "check a bundle's digests and signature",
		ArgsUsage: "BUNDLE",
		Description: `A valid signature shows who made a bundle. It does not show that the code is safe.
Exits 0 if the bundle is verified, and 1 if it is damaged, unsigned or not signed by the required key.

  reprobox verify bug.reprobox.tar.gz
  reprobox verify bug.reprobox.tar.gz --key reporter.pub
  reprobox verify bug.reprobox.tar.gz --signer github:USER`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "key", Usage: "require a signature by the reprobox or SSH public key in `FILE`"},
			&cli.StringFlag{Name: "signer", Usage: "require a signature by an SSH key that `github:USER` has published"},
		},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1)
			if err != nil {
				return err
			}
			result, err := signers.Verify(c.Context, signers.VerifyOptions{
				Bundle: args[0], Open: s.opener(c), Key: optional(c, "key"), Signer: optional(c, "signer"),
			})
			if err != nil {
				return err
			}
			if err := s.show(c, result, report.Verification(result)); err != nil || result.Verified {
				return err
			}
			return exitNo
		},
	}
}
