package pyindex

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Build identifies one wheel of a release whose builds differ by label, such as 2.7.1+cu128 and 2.7.1+cpu.
type Build struct {
	Name, Version string
	// Python is a minor version. System and Arch are as Go names them.
	Python, System, Arch string
	FreeThreaded         bool
}

// FindBuild returns the URL of a build's wheel on the first of the sources that has it, or "".
// The URL has no credentials, because it is written to files and the installer has its own for that server.
func (s Sources) FindBuild(ctx context.Context, build Build) (string, error) {
	s.Merged = true
	releases, err := s.Releases(ctx, build.Name)
	if hasStatus(err, http.StatusForbidden) { // PyTorch's index answers 403 for a folder that does not exist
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

// TorchRoot returns the root of a PyTorch index mirror, if one of the sources is a folder in one, or "".
func (s Sources) TorchRoot() string {
	for _, index := range slices.Concat(s.Indexes, s.FindLinks) {
		if root, _, found := strings.Cut(index+"/", "/whl/"); found {
			return root + "/whl"
		}
	}
	return ""
}
