package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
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
			result, err := s.verify(c)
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

func (s streams) verify(c *cli.Context) (schemas.Verification, error) {
	result := schemas.Verification{Signers: []schemas.Signer{}}
	if c.IsSet("signer") && !strings.HasPrefix(c.String("signer"), "github:") {
		return result, fmt.Errorf("--signer %s is not github:USER", c.String("signer"))
	}
	wanted := map[string][]string{}
	for _, flag := range []string{"key", "signer"} {
		if c.IsSet(flag) {
			ids, err := keyIDs(c, c.String(flag))
			if wanted[c.String(flag)] = ids; err != nil {
				return result, fmt.Errorf("--%s %s: %w", flag, c.String(flag), err)
			}
		}
	}
	b, err := s.openBundle(c)
	if err == nil {
		defer b.Close()
		err = b.CheckData()
	}
	if errors.Is(err, bundle.ErrDamaged) || errors.Is(err, bundle.ErrUnsigned) {
		result.Intact, result.Reason = errors.Is(err, bundle.ErrUnsigned), err.Error()
		return result, nil
	} else if err != nil {
		return result, err
	}
	result.Intact, result.Verified, result.Digest, result.Signers = true, true, b.Digest, b.Signers
	result.Reason = "The bundle is intact. Its signer is not one that you trust: anyone can make a key."
	if at := slices.IndexFunc(b.Signers, func(signer schemas.Signer) bool { return signer.Trusted != "" }); at >= 0 {
		result.Trusted, result.Reason = true, "The bundle is intact, and signed by a key that you trust: "+b.Signers[at].Trusted+"."
	}
	for name, ids := range wanted {
		if !slices.ContainsFunc(b.Signers, func(signer schemas.Signer) bool { return slices.Contains(ids, signer.ID) }) {
			result.Verified, result.Trusted, result.Reason = false, false, "The bundle is intact, but not signed by "+name+"."
			return result, nil
		}
		result.Trusted, result.Reason = true, "The bundle is intact, and signed by "+name+"."
	}
	return result, nil
}
