package main

import (
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

func diffCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show what differs between two environments",
		ArgsUsage: "BUNDLE | A B",
		Description: `A and B are bundles, files from pip freeze, pip list or conda list, or here for this machine.
With one bundle, it shows what has changed since the reporter's notebook last ran.

  reprobox diff bug.reprobox.tar.gz
  reprobox diff bug.reprobox.tar.gz here
  reprobox diff requirements.txt bug.reprobox.tar.gz`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "python", Usage: "take the environment of `EXE` for here (default: the python on PATH)"}},
		Action: func(c *cli.Context) error {
			args := words(c)
			if len(args) == 1 {
				args = []string{"last", args[0]}
			} else if _, err := arguments(c, 2); err != nil {
				return err
			}
			to, lastGood, err := s.environment(c, args[1], nil)
			if err != nil {
				return err
			}
			from, _, err := s.environment(c, args[0], lastGood)
			if err != nil {
				return err
			}
			result := schemas.Diff{From: args[0], To: args[1], Changes: append(freeze.Changes("", from.Packages, to.Packages), freeze.Surroundings(*from, *to)...)}
			return s.show(c, result, report.Diff(result))
		},
	}
}

// environment reads what a name stands for, and for a bundle also its last good one. last is what "last" means.
func (s streams) environment(c *cli.Context, name string, last *schemas.LastGood) (env, itsLast *schemas.LastGood, err error) {
	info, statErr := os.Stat(name)
	switch {
	case statErr != nil && name == "last" && last == nil:
		return nil, nil, errors.New("the bundle holds no last good environment: its notebook had not run with reprobox loaded before. Give the output of `pip freeze` from when it worked")
	case statErr != nil && name == "last":
		return last, nil, nil
	case statErr != nil && name == "here":
		env, err = here(c)
		return env, nil, err
	}
	b, err := s.open(c, name)
	if err == nil {
		defer b.Close()
		captured := freeze.Of(b.Description)
		return &captured, b.LastGood, nil
	} else if !errors.Is(err, bundle.ErrNotABundle) || statErr != nil || info.Size() > 16<<20 {
		return nil, nil, err
	}
	text, err := textfile.Read(name)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := freeze.Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s is not a bundle, and %w", name, err)
	}
	return &parsed, nil, nil
}

func here(c *cli.Context) (*schemas.LastGood, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	python, err := manager.FindPython(c.Context, c.String("python"))
	if err != nil {
		return nil, err
	}
	env := &schemas.LastGood{Packages: site.Versions(site.Read(python.Path)), Environment: envvars.Map(os.Environ()), Fingerprint: host.Hardware(c.Context)}
	maps.DeleteFunc(env.Environment, func(name, _ string) bool { return !envvars.Allowed(name) })
	env.Fingerprint.Python.Version, env.Fingerprint.OS.Libc = python.Version, python.Libc
	return env, nil
}
