package conda

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/reprobox/reprobox/internal/base/textfile"
)

// micromamba gets only the user's settings that control where packages come from and how to connect.
// Other settings, such as pins or the link mode, could change a replay's result or break it.

var forwarded = regexp.MustCompile(`^((default_|custom_|custom_multi|mirrored_|trusted_)?channels|channel_(alias|priority)|offline|cacert_path|ssl_.*|` +
	`proxy_servers|remote_.*|(local_)?repodata_.*|use_sharded_repodata|.*_threads|verify_artifacts|lock_timeout|use_lockfiles|override_.*)$`)

// settings merges all of the user's settings files, and returns the content of a single file.
func settings(ctx context.Context, program string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, program, "config", "sources").Output()
	if err != nil {
		return nil, fmt.Errorf("micromamba config: %w", err)
	}
	home, _ := os.UserHomeDir()
	merged := map[string]any{}
	for line := range strings.Lines(string(out)) {
		name := strings.TrimSpace(line)
		if rest, inHome := strings.CutPrefix(name, "~"); inHome {
			name = home + rest
		}
		text, err := textfile.Read(name)
		if err != nil { // the heading of the list is not a file
			continue
		}
		if err := mergeFile(merged, text); err != nil {
			return nil, fmt.Errorf("reading conda's settings in %s: %w", name, err)
		}
	}
	return yaml.Marshal(merged)
}

// mergeFile reads the YAML as nodes, because these files often repeat a key. Like micromamba, it uses the first value.
func mergeFile(into map[string]any, text string) error {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return err
	}
	file := map[string]any{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if key := pair[0].Value; len(pair) == 2 && file[key] == nil && forwarded.MatchString(key) {
			var value any
			if err := pair[1].Decode(&value); err != nil {
				return err
			}
			file[key] = value
		}
	}
	merge(into, file)
	return nil
}

// merge adds a file's settings as micromamba does: an earlier value wins, and lists and maps are joined.
func merge(into, from map[string]any) {
	for key, value := range from {
		switch earlier := into[key].(type) {
		case nil:
			into[key] = value
		case []any:
			later, _ := value.([]any)
			into[key] = slices.Concat(earlier, later)
		case map[string]any:
			if later, isMap := value.(map[string]any); isMap {
				maps.Copy(later, earlier)
				into[key] = later
			}
		}
	}
}

// environment returns this process's environment variables, without the conda settings that are not
// forwarded. A variable that the settings file refers to, such as a channel's token, is kept.
func (m Micromamba) environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		if strings.Contains(m.Settings, "$"+name) || strings.Contains(m.Settings, "${"+name) {
			return false
		}
		prefix, key, _ := strings.Cut(name, "_")
		return name == "CONDARC" || name == "MAMBARC" || (prefix == "CONDA" || prefix == "MAMBA") && key != "ROOT_PREFIX" && !forwarded.MatchString(strings.ToLower(key))
	})
}
