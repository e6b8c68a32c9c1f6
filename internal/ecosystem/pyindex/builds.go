package pyindex

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Build is one wheel of a release whose builds differ by a label, as 2.7.1+cu128 does from 2.7.1+cpu.
type Build struct {
	Name, Version string
	// Python is a minor version. System and Arch are as Go names them.
	Python, System, Arch string
	FreeThreaded         bool
}

// FindBuild returns the address of a build's wheel on the first of the sources that has it, or "".
// The address has no login, since it goes into files: an installer has its own for that server.
func (s Sources) FindBuild(ctx context.Context, build Build) (string, error) {
	s.Merged = true
	releases, err := s.Releases(ctx, build.Name)
	if answered(err, http.StatusForbidden) { // PyTorch's index has no other word for a folder that it lacks
		return "", nil
	}
	minor, _ := strconv.Atoi(strings.TrimPrefix(build.Python, "3."))
	for _, release := range releases {
		for _, wheel := range release.On(build.System, build.Arch).wheels {
			_, version, _ := SplitFileName(wheel.Filename)
			tags := tagsOf(wheel.Filename)
			fits := (tags.abi == "none" || strings.HasSuffix(tags.abi, "t") == build.FreeThreaded) && !strings.Contains(tags.platform, "musl")
			if !pep440.Same(version, build.Version) || pep440.Label(version) != pep440.Label(build.Version) || !tags.fit(minor) || !fits {
				continue
			}
			link, err := wheel.link()
			if err != nil {
				continue
			}
			link.User, link.Fragment = nil, ""
			return link.String(), nil
		}
	}
	return "", err
}

// TorchRoot returns the folder above one of the sources, if that is laid out like a part of PyTorch's index, or "".
func (s Sources) TorchRoot() string {
	for _, index := range slices.Concat(s.Indexes, s.FindLinks) {
		if root, _, found := strings.Cut(index+"/", "/whl/"); found {
			return root + "/whl"
		}
	}
	return ""
}
