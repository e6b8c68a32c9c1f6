package git

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// This file finds a Python package, and its releases, in a repository.

// ProjectFiles are the files that make a folder a Python project.
var ProjectFiles = []string{"pyproject.toml", "setup.cfg", "setup.py"}

var (
	declaredName = regexp.MustCompile(`(?im)(?:^|[\s(,])(?:\w*_|dist)?name\s*=\s*["']?([\w.-]+)`)
	compiledFile = regexp.MustCompile(`\.(c|cc|cpp|cxx|cu|pyx|f|f90|rs)$`)
)

// Project is a folder from which a wheel can be built.
type Project struct {
	// Folder is empty for the top.
	Folder string
	// MatchScore scores how well the project matches a requested package. It is 0 if nothing matches.
	MatchScore int
	Compiled   bool
}

// Projects returns a commit's projects, sorted by how well they match one of the names, and then with the shallowest folder first.
func (r *Repo) Projects(ctx context.Context, commit string, names ...string) ([]Project, error) {
	files, err := r.Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	var projects []Project
	for _, file := range files {
		folder, base := path.Split(file)
		isListed := slices.ContainsFunc(projects, func(p Project) bool { return path.Join(p.Folder, base) == file })
		if isListed || !slices.Contains(ProjectFiles, base) {
			continue
		}
		p := Project{Folder: strings.TrimSuffix(folder, "/"), MatchScore: r.matchScore(ctx, commit, files, folder, names)}
		p.Compiled = slices.ContainsFunc(files, func(other string) bool { return strings.HasPrefix(other, folder) && compiledFile.MatchString(other) })
		projects = append(projects, p)
	}
	slices.SortStableFunc(projects, func(a, b Project) int {
		if a.MatchScore != b.MatchScore {
			return b.MatchScore - a.MatchScore
		}
		return len(a.Folder) - len(b.Folder)
	})
	return projects, ctx.Err()
}

// matchScore ranks a declared package name above a module of that name. A module still counts, since setup.py may compute the name.
func (r *Repo) matchScore(ctx context.Context, commit string, files []string, folder string, names []string) (score int) {
	for _, name := range names {
		for _, parent := range []string{"", "src/", "lib/"} {
			module := folder + parent + strings.ReplaceAll(name, "-", "_")
			if slices.Contains(files, module+"/__init__.py") || slices.Contains(files, module+".py") {
				score = 1
			}
		}
	}
	for _, base := range ProjectFiles {
		if !slices.Contains(files, folder+base) {
			continue
		}
		text, _ := r.git.run(ctx, "cat-file", "blob", commit+":"+folder+base)
		if slices.ContainsFunc(declaredName.FindAllStringSubmatch(text, -1), func(parts []string) bool { return slices.Contains(names, pep508.Normalize(parts[1])) }) {
			return score + 2
		}
	}
	return score
}

var (
	genericPrefix = regexp.MustCompile(`^(v|ver|version|r|rel|release|releases|tag|py|python|-)*$`)
	separators    = strings.NewReplacer("/", "-", "_", "-", ".", "-", "@", "-", "=", "-")
)

// Tag returns the tag of a package's release, or "". A repository with several packages has their names in their tags.
func (r *Repo) Tag(ctx context.Context, name, version string) (string, error) {
	out, err := r.git.run(ctx, "tag", "--list")
	return tagOf(split(out, '\n'), name, version), err
}

func tagOf(tags []string, name, version string) string {
	var generic, others []string
	for _, tag := range tags {
		// A name may have digits of its own, as h5py has.
		rest := tag
		at := strings.Index(separators.Replace(strings.ToLower(tag)), name)
		if at >= 0 {
			rest = tag[min(len(tag), at+len(name)):]
		}
		start := strings.IndexAny(rest, "0123456789")
		if start < 0 || !pep440.Same(strings.ReplaceAll(rest[start:], "_", "."), version) {
			continue
		}
		switch isGeneric := genericPrefix.MatchString(separators.Replace(strings.ToLower(rest[:start]))); {
		case isGeneric && (at == 0 || at > 0 && tag[at-1] == '/'):
			return tag
		case isGeneric && at < 0:
			generic = append(generic, tag)
		default:
			others = append(others, tag)
		}
	}
	if len(generic) > 0 {
		return generic[0]
	}
	if len(others) == 1 {
		return others[0]
	}
	return ""
}
