package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func cacheCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "cache",
		Usage:     "show, limit or prune the cache of Python environments",
		ArgsUsage: "[show | prune [SIZE] | limit SIZE]",
		Description: `When the cache grows past its limit, it is pruned automatically at the end of a replay or a bisection.
"prune" without a size empties the cache. Environments that are in use are never removed.

  reprobox cache
  reprobox cache limit 10GB
  reprobox cache prune 2GB
  reprobox cache prune`,
		Action: func(c *cli.Context) error {
			result, err := cache(positional(c))
			if err != nil {
				return err
			}
			return s.show(c, result, report.Cache(result))
		},
	}
}

func cache(args []string) (schemas.Cache, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return schemas.Cache{}, err
	}
	var bytes uint64 // a prune with no size empties the cache
	if len(args) == 2 {
		if bytes, err = size(args[0], args[1]); err != nil {
			return schemas.Cache{}, err
		}
	}
	switch {
	case len(args) == 0 || slices.Equal(args, []string{"show"}):
		return manager.Usage(), nil
	case len(args) <= 2 && args[0] == "prune":
		return manager.Prune(&bytes)
	case len(args) == 2 && args[0] == "limit":
		return manager.Limit(bytes)
	}
	return schemas.Cache{}, errors.New("usage: reprobox cache [show | prune [SIZE] | limit SIZE]")
}
