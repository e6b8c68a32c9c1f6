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

// The check runs in the reporter's own environment, but a maintainer has to build a new one. This file finds what the maintainer may be
// unable to install or download. It contacts only the package indexes and the Hugging Face Hub that the reporter already uses.

// obstacleTimeout is how long to wait for the network after the check has finished.
const obstacleTimeout = 3 * time.Second

// findObstacles starts the search in the background, and returns a function that waits for its results.
func findObstacles(ctx context.Context, code *userCode, d schemas.Description) func() []string {
	ctx, cancel := context.WithCancel(ctx)
	local, indexed := localObstacles(code, d)
	var packages, repositories []string
	var looking sync.WaitGroup
	looking.Go(func() { packages = unlistedPackages(ctx, indexed) })
	looking.Go(func() { repositories = restrictedRepositories(ctx, d.Hub) })
	return func() []string {
		defer cancel()
		defer time.AfterFunc(obstacleTimeout, cancel).Stop()
		looking.Wait()
		return slices.Concat(local, packages, repositories)
	}
}

// localObstacles returns the obstacles that need no network access to find, and the versions of the packages that should be on an index.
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
			obstacles = append(obstacles, fmt.Sprintf("%s was installed from a repository that is not on a known public git host. "+
				"A maintainer gets the nearest release instead, if there is one. %s", p.Name, attachWheel))
		default:
			obstacles = append(obstacles, fmt.Sprintf("%s was installed from a file or a folder. "+
				"A maintainer gets the release from a package index instead, if there is one. %s", p.Name, attachWheel))
		}
	}
	for _, module := range unownedModules(code, d) {
		obstacles = append(obstacles, fmt.Sprintf("%s is in site-packages, but does not belong to any installed package. Copy it next to your code, and capture again.", module))
	}
	return obstacles, indexed
}

const attachWheel = "Attach its wheel to the issue too, so that the maintainer can install it using --with."

func unownedModules(code *userCode, d schemas.Description) (modules []string) {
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
		case pyenv.NeedsCredentials:
			obstacles = append(obstacles, fmt.Sprintf("%s %s is only on an index that needs your credentials, so a maintainer cannot build the environment. %s", name, versions[name], attachWheel))
		}
	}
	return obstacles
}

func restrictedRepositories(ctx context.Context, repositories []schemas.HubRepository) (obstacles []string) {
	for _, repository := range repositories {
		if restriction, _ := hub.UserSettings().Restriction(ctx, repository); restriction != "" { // if the Hub does not respond, report nothing
			obstacles = append(obstacles, fmt.Sprintf("The %s %s is %s, so a maintainer needs access to it. If the code also fails with a public one, capture that run instead.", repository.Kind, repository.Name, restriction))
		}
	}
	return obstacles
}
