package capture

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
)

func mustAbs(path string) string {
	absolute, _ := filepath.Abs(path)
	return cmp.Or(absolute, path)
}

func untilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func under(folders []string, file string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, inside := dirs.Within(folder, file)
		return inside
	})
}

// isAmong reports whether a file is in a list. Letter case is ignored if the file system ignores it.
func isAmong(files []string, name string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		if file == name || !strings.EqualFold(file, name) {
			return file == name
		}
		one, oneErr := os.Stat(file)
		other, otherErr := os.Stat(name)
		return oneErr == nil && otherErr == nil && os.SameFile(one, other)
	})
}

// portable returns a path in the form that a bundle uses: with forward slashes, relative if it is
// inside the working folder, and otherwise absolute.
func portable(workDir, name string, mask func(string) string) string {
	if rel, inside := dirs.Within(workDir, name); inside {
		return mask(rel)
	}
	return portableAbsolute(name, mask)
}

func portableAbsolute(name string, mask func(string) string) string {
	masked := filepath.ToSlash(mask(name))
	if volume := filepath.VolumeName(masked); volume != "" {
		masked = strings.Trim(volume, `:/\`) + masked[len(volume):]
	}
	return path.Join("/", masked)
}
