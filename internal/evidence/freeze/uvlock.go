package freeze

import "slices"

// uvGraph is the dependency graph in a uv.lock. Manifest has a script's dependencies.
type uvGraph struct {
	Manifest struct{ Requirements []uvDependency }
	Package  []uvPackage
}

type uvPackage struct {
	locked
	Dependencies []uvDependency
	Optional     map[string][]uvDependency `toml:"optional-dependencies"`
	Dev          map[string][]uvDependency `toml:"dev-dependencies"`
}

// uvDependency has a version where the file has several of that name.
type uvDependency struct{ Name, Version, Marker string }

func (u uvPackage) requires() []uvDependency {
	all := slices.Clone(u.Dependencies)
	for _, groups := range []map[string][]uvDependency{u.Optional, u.Dev} {
		for _, group := range groups {
			all = append(all, group...)
		}
	}
	return all
}

// roots returns the top-level packages: the projects, and whatever nothing else requires.
func (g uvGraph) roots() []uvDependency {
	roots, isRequired := g.Manifest.Requirements, map[string]bool{}
	for _, each := range g.Package {
		for _, dependency := range each.requires() {
			isRequired[dependency.Name] = true
		}
	}
	for _, each := range g.Package {
		if each.folder() != "" || !isRequired[each.Name] {
			roots = append(roots, uvDependency{Name: each.Name, Version: each.Version})
		}
	}
	return roots
}

// notForPlatform returns the positions of the packages of a uv.lock that the platform does not get.
// uv puts a platform's markers on the dependencies that lead to a package, and not on the package.
func (p *parser) notForPlatform(file, text string) (map[int]bool, error) {
	var graph uvGraph
	if err := decodeTOML(p.Prefix+file, text, &graph); err != nil {
		return nil, err
	}
	positions, unreached := map[string][]int{}, map[int]bool{}
	for i, each := range graph.Package {
		positions[each.Name], unreached[i] = append(positions[each.Name], i), true
	}
	for queue := graph.roots(); len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		applies, err := p.anyApplies(position{file: p.Prefix + file, text: next.Name + "; " + next.Marker}, next.Marker)
		if err != nil {
			return nil, err
		}
		for _, i := range positions[next.Name] {
			if applies && unreached[i] && (next.Version == "" || next.Version == graph.Package[i].Version) {
				delete(unreached, i)
				queue = append(queue, graph.Package[i].requires()...)
			}
		}
	}
	return unreached, nil
}
