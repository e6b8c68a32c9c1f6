package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/schemas"
)

func pushCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "push",
		Usage:     "send a bundle, with its signatures and receipts, to an OCI registry",
		ArgsUsage: "BUNDLE REF",
		Description: `Uses the credentials saved by "docker login" or "oras login".

  reprobox push bug.reprobox.tar.gz REGISTRY/OWNER/bugs:conv-abort`,
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 2)
			if err != nil {
				return err
			}
			b, err := s.open(c, args[0])
			if err != nil {
				return err
			}
			defer b.Close()
			result := schemas.Transfer{Digest: b.Digest, Signers: b.Signers, Receipts: len(b.Receipts)}
			if result.Reference, err = remote.Push(c.Context, b.Bundle, args[1]); err != nil {
				return err
			}
			return s.show(c, result, report.Transfer(result))
		},
	}
}

func pullCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "pull",
		Usage:     "download a bundle from a registry, a URL or an issue",
		ArgsUsage: "BUNDLE",
		Description: `Verifies the bundle and saves it. Other commands accept the same sources directly, without saving a copy.

  reprobox pull REGISTRY/OWNER/bugs:conv-abort
  reprobox pull https://github.com/OWNER/REPOSITORY/issues/7 -o bug.reprobox.tar.gz`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "save it as `FILE` (default: NAME.reprobox.tar.gz)"}},
		Action: func(c *cli.Context) error {
			if err := outgoing.MayReplace(c.String("output")); err != nil {
				return err
			}
			b, err := s.openBundle(c)
			if err != nil {
				return err
			}
			defer b.Close()
			if err := b.CheckData(); err != nil {
				return fmt.Errorf("%s is %w", b.FileName, err)
			}
			result := schemas.Transfer{Digest: b.Digest, Reference: b.Address, Path: c.String("output"), Signers: b.Signers, Receipts: len(b.Receipts)}
			if result.Path == "" {
				result.Path, err = b.Keep()
			} else {
				err = b.Save(result.Path)
			}
			if err != nil {
				return err
			}
			return s.show(c, result, report.Transfer(result))
		},
	}
}
