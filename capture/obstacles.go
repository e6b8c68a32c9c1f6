package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/hub"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// The check runs in the reporter's own environment. This file finds what a maintainer, who must
// build theirs, may be unable to get. It asks only the indexes and the hub that the reporter already uses.

// obstaclePatience is how long the network may keep a reporter waiting after the check.
const obstaclePatience = 3 * time.Second

// findObstacles starts to look, and returns the function that waits for what is found.
func findObstacles(ctx context.Context, code *userCode, d schemas.Description) func() []string {
	ctx, cancel := context.WithCancel(ctx)
	local, indexed := localObstacles(code, d)
	var packages, repositories []string
	var looking sync.WaitGroup
	looking.Go(func() { packages = unlistedPackages(ctx, indexed) })
	looking.Go(func() { repositories = closedRepositories(ctx, d.Hub) })
	return func() []string {
		defer cancel()
		defer time.AfterFunc(obstaclePatience, cancel).Stop()
		looking.Wait()
		return slices.Concat(local, packages, repositories)
	}
}

// localObstacles also returns the versions of the packages that should be on an index.
func localObstacles(code *userCode, d schemas.Description) (obstacles []string, indexed map[string]string) {
	fromConda := map[string]bool{}
	for _, p := range d.Conda {
		for _, name := range p.Provides {
			fromConda[name] = true
		}
	}
	indexed = map[string]string{}
	for _, p := range d.Packages {
		switch {
		case p.Use == "" || p.Use == schemas.Loaded || p.BundledIn != "" || p.Name == "reprobox" || fromConda[p.Name]:
		case p.Origin == nil:
			indexed[p.Name] = pep440.Public(p.Version)
		case p.Origin.Kind == "vcs" && pyenv.PublicAddress(p.Origin) != "":
		case p.Origin.Kind == "vcs":
			obstacles = append(obstacles, fmt.Sprintf("%s is from a repository on no public forge. A maintainer gets the nearest release, if there is one. %s", p.Name, attachWheel))
		default:
			obstacles = append(obstacles, fmt.Sprintf("%s is from a file or a folder. A maintainer gets an index's release, if there is one. %s", p.Name, attachWheel))
		}
	}
	for _, module := range ownerlessModules(code, d) {
		obstacles = append(obstacles, fmt.Sprintf("%s is in site-packages, but no package has installed it. Copy it beside your code, and capture again.", module))
	}
	return obstacles, indexed
}

const attachWheel = "Attach its wheel too, for their --with."

func ownerlessModules(code *userCode, d schemas.Description) (modules []string) {
	for _, name := range slices.Sorted(maps.Keys(code.imports)) {
		_, installed := site.Relative(code.process.Modules[name])
		owned := slices.ContainsFunc(d.Packages, func(p schemas.Package) bool { return site.Provides(p.Modules, name) })
		if installed && !owned && !strings.Contains(name, ".") && name != "reprobox" && name != "google" && !slices.Contains(frameworks.HostedModules, name) {
			modules = append(modules, name)
		}
	}
	return modules
}

func unlistedPackages(ctx context.Context, versions map[string]string) (obstacles []string) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil
	}
	listings := manager.Listings(ctx, versions)
	for _, name := range slices.Sorted(maps.Keys(listings)) {
		switch listings[name] {
		case pyenv.Unlisted:
			obstacles = append(obstacles, fmt.Sprintf("%s %s is not on your package index, so a maintainer cannot build the environment. %s", name, versions[name], attachWheel))
		case pyenv.BehindLogin:
			obstacles = append(obstacles, fmt.Sprintf("%s %s is only on an index that needs your login, so a maintainer cannot build the environment. %s", name, versions[name], attachWheel))
		}
	}
	return obstacles
}

func closedRepositories(ctx context.Context, repositories []schemas.HubRepository) (obstacles []string) {
	for _, repository := range repositories {
		if restriction, _ := hub.Here().Restriction(ctx, repository); restriction != "" { // without an answer, nothing is claimed
			obstacles = append(obstacles, fmt.Sprintf("The %s %s is %s, so a maintainer needs access to it. If a public one fails too, capture that.", repository.Kind, repository.Name, restriction))
		}
	}
	return obstacles
}
