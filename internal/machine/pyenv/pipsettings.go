package pyenv

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/reprobox/reprobox/internal/base/textfile"
)

// pipKeys are the pip settings that control where packages come from and how to connect.
var pipKeys = []string{"index-url", "extra-index-url", "no-index", "find-links", "trusted-host", "cert", "client-cert", "proxy", "keyring-provider"}

// pipSettings reads pip's configuration, which uv ignores, in pip's order of precedence.
func pipSettings() map[string]string {
	settings := map[string]string{}
	// The [install] section overrides [global], whichever file it is in.
	for _, section := range []string{"global", "install"} {
		for _, name := range pipFiles() {
			text, _ := textfile.Read(name)
			options := ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, InsensitiveKeys: true}
			file, err := ini.LoadSources(options, []byte(text))
			if err != nil {
				continue
			}
			for _, key := range file.Section(section).Keys() {
				if name := strings.ReplaceAll(key.Name(), "_", "-"); slices.Contains(pipKeys, name) {
					settings[name] = strings.TrimSpace(key.Value())
				}
			}
		}
	}
	for _, key := range pipKeys {
		settings[key] = cmp.Or(os.Getenv("PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))), settings[key])
	}
	home, _ := os.UserHomeDir()
	for _, key := range []string{"cert", "client-cert", "find-links"} {
		if rest, inHome := strings.CutPrefix(settings[key], "~/"); inHome {
			settings[key] = filepath.Join(home, rest)
		}
	}
	return settings
}

// pipFiles returns the system's, the user's and the environment's configuration files, and then PIP_CONFIG_FILE.
func pipFiles() []string {
	chosen := os.Getenv("PIP_CONFIG_FILE")
	if chosen == os.DevNull { // pip's way to read no file at all
		return nil
	}
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	name, folders := "pip.conf", []string{"/Library/Application Support/pip"}
	for _, folder := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		folders = append(folders, filepath.Join(folder, "pip"))
	}
	folders = append(folders, "/etc", filepath.Join(home, ".pip"), filepath.Join(home, ".config", "pip"))
	if runtime.GOOS == "windows" {
		name, folders = "pip.ini", []string{filepath.Join(os.Getenv("PROGRAMDATA"), "pip"), filepath.Join(home, "pip")}
	}
	folders = append(folders, filepath.Join(config, "pip"))
	if env := cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")); env != "" {
		folders = append(folders, env)
	}
	var files []string
	for _, folder := range folders {
		files = append(files, filepath.Join(folder, name))
	}
	return append(files, chosen)
}
