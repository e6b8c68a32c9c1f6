package local

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

type countingIndex struct {
	builder.Installer
	asked map[string]int
}

func (c countingIndex) Resolve(_ context.Context, _ *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	name := request.Requirements[0]
	c.asked[name]++
	switch name {
	case "unreachable":
		return nil, errors.New("no network")
	case "wheel":
		return pyenv.Pins{name: {URL: "file:///wheel.whl"}}, nil
	}
	return pyenv.Pins{name: {Version: "1"}}, nil
}

func TestOnlyResolutionsFromTheIndexAreCached(t *testing.T) {
	index := countingIndex{asked: map[string]int{}}
	installer := resolvingOnce{Installer: index, resolutions: &sync.Map{}}
	for name, want := range map[string]int{"toy": 1, "other": 1, "unreachable": 2, "wheel": 2} {
		for range 2 {
			_, _ = installer.Resolve(t.Context(), &pyenv.Interpreter{}, pyenv.Request{Requirements: []string{name}})
		}
		if index.asked[name] != want {
			t.Errorf("%s was resolved %d times, want %d", name, index.asked[name], want)
		}
	}
}
