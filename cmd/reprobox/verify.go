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
		Description: `A valid signature says who made a bundle, not that its code is safe.
Exits 0 if it is verified, and 1 if it is damaged, unsigned or another signer's.

  reprobox verify bug.reprobox.tar.gz
  reprobox verify bug.reprobox.tar.gz --key reporter.pub
  reprobox verify bug.reprobox.tar.gz --signer github:USER`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "key", Usage: "require the signature of the public key in `FILE`, reprobox's or SSH's"},
			&cli.StringFlag{Name: "signer", Usage: "require the signature of an SSH key that `github:USER` has published"},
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
