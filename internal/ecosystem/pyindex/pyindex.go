// Package pyindex lists a package's releases on the user's indexes, through the simple API, and reads
// files of their wheels. A process fetches each page once. Credentials are sent only to their own
// index's server, and never appear in an error.
package pyindex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Sources are the places that packages come from.
type Sources struct {
	// Indexes are in the order in which uv asks them.
	Indexes []string
	// Merged combines the releases of all indexes, as pip does. Otherwise a package comes from the first index that has it.
	Merged bool
	// Credentials are the credentials for Indexes that have none in their URL.
	// They are kept separate because the URLs are part of environments' cache keys, and are sent to remote machines.
	Credentials map[string]*url.Userinfo
	// FindLinks are folders and pages of files, which add to any index.
	FindLinks []string
	Connection
}

// Release is one version of a package.
type Release struct {
	Version pep440.Version
	// Uploaded and LastUploaded are the times of its first and last file, or zero.
	Uploaded, LastUploaded time.Time
	Yanked                 bool
	// Size is the size of its largest file, or zero.
	Size   int64
	wheels []*File
	source *File
	// Buildable means that the release has only a source distribution, and its package is pure Python or never has wheels.
	Buildable bool
	// likelyBuilds marks a Buildable release that will probably build and run on current Pythons.
	likelyBuilds bool
}

// Source returns the file that the release can be built from, or nil.
func (r Release) Source() *File { return r.source }

// HasWheels reports whether the release has a wheel for any Python.
func (r Release) HasWheels() bool { return len(r.wheels) > 0 }

// Digest changes when one of the release's wheels is replaced, as far as its listing or its local file shows.
func (r Release) Digest() string {
	var lines []string
	for _, wheel := range r.wheels {
		line := fmt.Sprintln(wheel.Filename, wheel.Hashes.SHA256, wheel.Size, wheel.Uploaded)
		if link, err := wheel.link(); err == nil && link.Scheme == "file" {
			if info, err := os.Stat(site.LocalPath(link)); err == nil {
				line += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, ""))))
}

// WheelTags returns the end of each wheel's name, such as py3-none-any.
func (r Release) WheelTags() (all []string) {
	for _, wheel := range r.wheels {
		t := tagsOf(wheel.Filename)
		all = append(all, t.python+"-"+t.abi+"-"+t.platform)
	}
	return all
}

// Supports reports whether the release has a wheel for a Python, such as 3.10, or is likely to build one.
// Use On first to limit this to a platform.
func (r Release) Supports(python string) bool {
	minor, _ := strconv.Atoi(strings.TrimPrefix(python, "3."))
	latest := python + ".99"
	if r.likelyBuilds {
		return pep440.Allows(r.source.Python, latest)
	}
	return slices.ContainsFunc(r.wheels, func(f *File) bool {
		return tagsOf(f.Filename).fit(minor) && pep440.Allows(f.Python, latest)
	})
}

// systemTags and archTags map Go's names for systems and architectures to those in wheel platform tags.
var (
	systemTags = map[string]string{"linux": "linux", "darwin": "macosx", "windows": "win"}
	archTags   = map[string][]string{
		"amd64": {"x86_64", "amd64", "intel", "universal"},
		"arm64": {"aarch64", "arm64", "universal2"},
	}
)

// RunsOn reports whether the release has a wheel for a system and an architecture, as Go names them.
func (r Release) RunsOn(system, arch string) bool {
	return r.likelyBuilds || len(r.On(system, arch).wheels) > 0
}

// On returns the release with only its wheels for a system and an architecture.
func (r Release) On(system, arch string) Release {
	r.wheels = slices.DeleteFunc(slices.Clone(r.wheels), func(f *File) bool {
		platform := f.Filename[strings.LastIndexByte(f.Filename, '-')+1:]
		inPlatform := func(tag string) bool { return strings.Contains(platform, tag) }
		fitsArch := archTags[arch] == nil || slices.ContainsFunc(archTags[arch], inPlatform)
		return platform != "any.whl" && (!inPlatform(systemTags[system]) || !fitsArch)
	})
	return r
}

// AllOn is On for each of some releases.
func AllOn(releases []Release, system, arch string) []Release {
	narrowed := make([]Release, len(releases))
	for i, release := range releases {
		narrowed[i] = release.On(system, arch)
	}
	return narrowed
}

var (
	wheelName = regexp.MustCompile(`^([^-]+)-([^-]+)-.*\.whl$`)
	sdistName = regexp.MustCompile(`^(.+)-([^-]+)\.(?:tar\.gz|tar\.bz2|zip)$`)
)

// SplitFileName returns the package and version in the name of a wheel or a source archive.
func SplitFileName(file string) (name, version string, ok bool) {
	parts := wheelName.FindStringSubmatch(file)
	if parts == nil {
		parts = sdistName.FindStringSubmatch(file)
	}
	if parts == nil {
		return "", "", false
	}
	return pep508.Normalize(parts[1]), parts[2], true
}

// Releases returns a package's releases, oldest first. An empty list is not an error, but an unreachable index is.
func (s Sources) Releases(ctx context.Context, name string) ([]Release, error) {
	var files []File
	var refused error
	for _, index := range s.Indexes {
		address, err := s.locate(index)
		if err != nil {
			return nil, err
		}
		more, err := s.list(ctx, address.JoinPath(name+"/"))
		// Indexes on object stores answer 403 for a package that they do not have.
		if hasStatus(err, http.StatusForbidden) {
			refused = err
		} else if err != nil {
			return nil, err
		}
		files = append(files, more...)
		if len(files) > 0 && !s.Merged {
			break
		}
	}
	for _, links := range s.FindLinks {
		address, err := s.locate(links)
		if err != nil {
			return nil, err
		}
		more, err := s.list(ctx, address)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	if len(files) == 0 && refused != nil {
		return nil, refused
	}
	return Group(name, files), nil
}

// locate returns the URL of an index or a find-links source, with its credentials.
func (s Sources) locate(source string) (*url.URL, error) {
	if !strings.Contains(source, "://") {
		absolute, err := filepath.Abs(source)
		return site.FileURL(absolute), err
	}
	address, err := url.Parse(source)
	if err != nil { // the error would quote the URL, including any password
		return nil, hint.Add(errors.New("listing releases: an index's URL is not valid"), "percent-encode any user name and password in the URL")
	}
	if address.User == nil {
		address.User = cmp.Or(s.Credentials[source], s.credentialsOnServer(address))
	}
	return address, nil
}

// credentialsOnServer reuses one index's credentials for other indexes and links on the same server, as uv does.
func (s Sources) credentialsOnServer(address *url.URL) *url.Userinfo {
	for _, index := range s.Indexes {
		if other, err := url.Parse(index); err == nil && s.Credentials[index] != nil && sameServer(other, address) {
			return s.Credentials[index]
		}
	}
	return nil
}

// trailingZeros matches the trailing .0 parts of a version, since 1.0.0 and 1 are the same release.
var trailingZeros = regexp.MustCompile(`^([\d!.]*?)(?:\.0)+(\.?[a-z]|$)`)

// Group gathers the files of a package into its releases, oldest first. They refer to the files,
// which must not change afterwards.
func Group(name string, files []File) []Release {
	// Reading a name is slow, and the dozens of wheels of a release all start the same.
	byStem := map[string]*Release{}
	byVersion := map[string]*Release{}
	var releases []*Release
	for i := range files {
		f := &files[i]
		stem := stemOf(f.Filename)
		release, seen := byStem[stem]
		if !seen {
			owner, text, _ := SplitFileName(f.Filename)
			if owner != name {
				continue
			}
			// A build label (+cpu, +cu118) is the installer's choice within one release.
			version, err := pep440.Parse(pep440.Public(text))
			if err != nil {
				continue
			}
			key := trailingZeros.ReplaceAllString(version.String(), "$1$2")
			if byVersion[key] == nil {
				byVersion[key] = &Release{Version: version, Yanked: true}
				releases = append(releases, byVersion[key])
			}
			release = byVersion[key]
			byStem[stem] = release
		}
		release.add(f)
	}
	// Comparing is slow too, and this sort compares least when a page is nearly in order, as most are.
	slices.SortStableFunc(releases, func(a, b *Release) int { return a.Version.Compare(b.Version) })
	markBuildable(releases)
	var sorted []Release
	for _, release := range releases {
		sorted = append(sorted, *release)
	}
	return sorted
}

// python38 is when the oldest Python that reprobox runs on came out.
var python38 = time.Date(2019, time.October, 14, 0, 0, 0, 0, time.UTC)

func markBuildable(releases []*Release) {
	hasWheels := false
	for _, release := range releases {
		if slices.ContainsFunc(release.wheels, func(f *File) bool { return !strings.HasSuffix(f.Filename, "-any.whl") }) {
			return
		}
		hasWheels = hasWheels || len(release.wheels) > 0
	}
	for _, release := range releases {
		release.Buildable = len(release.wheels) == 0 && release.source != nil
		release.likelyBuilds = release.Buildable && (!hasWheels || release.Uploaded.After(python38))
	}
}

// stemOf returns the part of a wheel's name that has the package and version. It returns any other name unchanged.
func stemOf(file string) string {
	name, rest, _ := strings.Cut(file, "-")
	version, _, tagged := strings.Cut(rest, "-")
	if !tagged || !strings.HasSuffix(file, ".whl") {
		return file
	}
	return file[:len(name)+len("-")+len(version)]
}

func (r *Release) add(f *File) {
	yanked := f.Yanked != nil && f.Yanked != false
	r.Yanked, r.Size = r.Yanked && yanked, max(r.Size, f.Size)
	if strings.HasSuffix(f.Filename, ".whl") {
		r.wheels = append(r.wheels, f)
	} else {
		r.source = f
	}
	if uploaded, err := time.Parse(time.RFC3339, f.Uploaded); err == nil {
		if r.Uploaded.IsZero() || uploaded.Before(r.Uploaded) {
			r.Uploaded = uploaded
		}
		if uploaded.After(r.LastUploaded) {
			r.LastUploaded = uploaded
		}
	}
}
