package image

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// Image is an unpacked container image.
type Image struct {
	Config
	// Ref is the reference that was requested, and Root is the folder that holds the image's files.
	Ref, Root string
}

// Real resolves the symlinks in a path inside the image.
func (i Image) Real(name string) string {
	return path.Join("/", filepath.ToSlash(strings.TrimPrefix(i.OnDisk(name), i.Root)))
}

// OnDisk returns the location on this machine of a path inside the image.
func (i Image) OnDisk(name string) string {
	file, err := securejoin.SecureJoin(i.Root, name)
	if err != nil {
		return i.Root
	}
	return file
}

func (i Image) text(name string) string {
	const maxBytes = 64 << 20
	if info, err := os.Stat(i.OnDisk(name)); err != nil || info.Size() > maxBytes {
		return ""
	}
	data, _ := os.ReadFile(i.OnDisk(name))
	return string(data)
}

// Variables returns the image's environment variables, with the defaults that a container engine and a login would add.
func (i Image) Variables() map[string]string {
	vars := envvars.Map(slices.DeleteFunc(slices.Clone(i.Env), func(entry string) bool { return strings.ContainsRune(entry, 0) || strings.Index(entry, "=") < 1 }))
	vars["PATH"] = cmp.Or(vars["PATH"], "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	vars["PYTHONUSERBASE"] = cmp.Or(vars["PYTHONUSERBASE"], path.Join(cmp.Or(vars["HOME"], "/root"), ".local"))
	return vars
}

// Program returns the path of the first of the names that is found on the image's PATH, or "". A name may also be an absolute path.
func (i Image) Program(names ...string) string {
	for folder := range strings.SplitSeq(i.Variables()["PATH"], ":") {
		for _, name := range names {
			if !path.IsAbs(name) {
				name = path.Join("/", folder, name)
			}
			if info, err := os.Stat(i.OnDisk(name)); err == nil && info.Mode().IsRegular() {
				return name
			}
		}
	}
	return ""
}

// Python returns the path of the Python that a shell in the image would start, or "".
func (i Image) Python() string { return i.Program("python3", "python") }

// Packages reads the distributions in some of the image's folders.
func (i Image) Packages(folders []string) map[string]*site.Dist {
	var onDisk []string
	for _, folder := range folders {
		onDisk = append(onDisk, i.OnDisk(folder))
	}
	return site.Read(onDisk)
}

var (
	minorInName = regexp.MustCompile(`^python(3\.\d+)$`)
	seesSystem  = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)
	prettyName  = regexp.MustCompile(`(?m)^PRETTY_NAME="?([^"\n]*)`)
)

// likelyPath guesses the minor version of the image's Python and its package folders, from the usual installation layouts.
func (i Image) likelyPath() (minor string, folders []string) {
	program, vars := i.Python(), i.Variables()
	prefixes := []string{path.Dir(path.Dir(i.Real(program)))}
	if own := path.Dir(path.Dir(program)); i.text(own+"/pyvenv.cfg") != "" {
		if prefixes = []string{own, prefixes[0]}; !seesSystem.MatchString(i.text(own + "/pyvenv.cfg")) {
			prefixes = prefixes[:1]
		}
	}
	names := []string{path.Base(i.Real(program))}
	libraries, _ := fs.Glob(os.DirFS(i.OnDisk(prefixes[0]+"/lib")), "python3.*")
	for _, name := range append(names, libraries...) {
		if parts := minorInName.FindStringSubmatch(name); parts != nil {
			minor = cmp.Or(minor, parts[1])
		}
	}
	folders = slices.DeleteFunc(strings.Split(vars["PYTHONPATH"], ":"), func(folder string) bool { return !path.IsAbs(folder) })
	for _, prefix := range append([]string{vars["PYTHONUSERBASE"]}, prefixes...) {
		for _, below := range []string{"local/lib/pythonX/dist", "local/lib64/pythonX/site", "local/lib/pythonX/site", "lib64/pythonX/site", "lib/pythonX/site", "lib/python3/dist"} {
			folders = append(folders, path.Join(prefix, strings.Replace(below, "X", minor, 1)+"-packages"))
		}
	}
	return minor, folders
}

// Environment describes the image from its files alone.
func (i Image) Environment() schemas.LastGood {
	minor, folders := i.likelyPath()
	env := schemas.LastGood{Packages: site.Versions(i.Packages(folders))}
	env.Fingerprint.Python.Version = minor
	i.AddTo(&env.Fingerprint)
	return env
}

// AddTo sets a fingerprint's image and OS name, so that it describes a process in the image.
func (i Image) AddTo(f *schemas.Fingerprint) {
	f.Image, f.OS.Name = &schemas.Image{Service: schemas.ContainerImage, Ref: i.Ref, Digest: i.Digest}, ""
	if parts := prettyName.FindStringSubmatch(i.text("/etc/os-release")); parts != nil {
		f.OS.Name = parts[1]
	}
}

// SystemPackages maps the names of the image's Debian or Ubuntu packages to their versions.
func (i Image) SystemPackages() map[string]string {
	versions := map[string]string{}
	for entry := range strings.SplitSeq(i.text("/var/lib/dpkg/status"), "\n\n") {
		fields := map[string]string{}
		for line := range strings.Lines(entry) {
			key, value, _ := strings.Cut(line, ": ")
			fields[key] = strings.TrimSpace(value)
		}
		if strings.HasSuffix(fields["Status"], " installed") {
			versions[fields["Package"]] = fields["Version"]
		}
	}
	return versions
}
