package pyenv

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// setUpSettings writes files into a temporary folder, points uv's settings at it, and changes into its subfolder work/member.
func setUpSettings(t *testing.T, files, env map[string]string) {
	root := t.TempDir()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "UV_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(root, "user"))
	t.Setenv("XDG_CONFIG_DIRS", filepath.Join(root, "system"))
	for name, value := range env {
		t.Setenv(name, value)
	}
	files["work/member/code.py"] = ""
	for name, text := range files {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(root, "work", "member"))
}

func read(t *testing.T) uvSettings {
	settings, err := readUVSettings()
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestIndexStrategyPrecedence(t *testing.T) {
	type texts = map[string]string
	const (
		user, system = "user/uv/uv.toml", "system/uv/uv.toml"
		outer, inner = "work/pyproject.toml", "work/member/pyproject.toml"
		project      = "[project]\nname = 'a'\nversion = '1'\n"
		wins, loses  = "index-strategy = 'unsafe-best-match'\n", "index-strategy = 'first-index'\n"
		tool         = project + "[tool.uv]\n"
		workspace    = "[tool.uv.workspace]\nmembers = ['mem*']\n"
	)
	for name, c := range map[string]struct{ files, env texts }{
		"the system's":             {files: texts{system: wins, user: ""}},
		"the user's":               {files: texts{system: loses, user: wins}},
		"the project's":            {files: texts{user: loses, inner: tool + wins, outer: tool + loses}},
		"uv.toml's":                {files: texts{inner: tool + loses, "work/member/uv.toml": wins}},
		"that of a folder above":   {files: texts{inner: project, "uv.toml": wins}},
		"the root of a project's":  {files: texts{outer: tool + wins, "work/member/uv.toml": loses}},
		"the workspace's":          {files: texts{outer: "[tool.uv]\n" + wins + workspace, inner: tool + loses}},
		"an excluded member's":     {files: texts{outer: "[tool.uv]\n" + loses + workspace + "exclude = ['member']", inner: tool + wins}},
		"that of any [pip]":        {files: texts{user: "[pip]\n" + wins, inner: tool + loses}},
		"the variable's":           {texts{inner: tool + loses}, texts{"UV_INDEX_STRATEGY": bestMatch}},
		"that of a chosen file":    {texts{inner: tool + loses, "work/my.toml": wins}, texts{"UV_CONFIG_FILE": "../my.toml"}},
		"that of a chosen project": {texts{inner: tool + loses, "work/other/uv.toml": wins}, texts{"UV_PROJECT": "../other"}},
	} {
		t.Run(name, func(t *testing.T) {
			setUpSettings(t, c.files, c.env)
			if got := read(t).strategy(); got != bestMatch {
				t.Errorf("got %q", got)
			}
		})
	}
	setUpSettings(t, texts{user: wins, inner: tool + wins}, texts{"UV_NO_CONFIG": "true"})
	if got := read(t).strategy(); got != "" {
		t.Errorf("with UV_NO_CONFIG, got %q", got)
	}
}

func TestCredentialsOfNamedIndexes(t *testing.T) {
	setUpSettings(t, map[string]string{
		"user/uv/uv.toml":     "[[index]]\nname = 'mine'\nurl = 'https://user.test/'",
		"work/pyproject.toml": "[[tool.uv.index]]\nname = 'my-corp.eu'\nurl = 'https://project.test'\n[[tool.uv.index]]\nname = 'alias'\nurl = 'https://user.test'",
	}, map[string]string{
		"UV_INDEX":                     "https://plain.test?a=b open=https://open.test",
		"UV_DEFAULT_INDEX":             "main=https://main.test?a=b",
		"UV_INDEX_MINE_USERNAME":       "token",
		"UV_INDEX_MY_CORP_EU_USERNAME": "me",
		"UV_INDEX_MY_CORP_EU_PASSWORD": "p@ss",
		"UV_INDEX_MAIN_PASSWORD":       "alone",
		"UV_INDEX__PASSWORD":           "nobody's",
	})
	settings := read(t)
	for address, want := range map[string]string{
		"https://plain.test?a=b": "", "https://open.test": "", "https://project.test": "me:p%40ss", "https://user.test": "token:", "https://main.test?a=b": ":alone",
	} {
		if login := settings.credentials([]string{address})[address].String(); login != want {
			t.Errorf("%s has the login %q, want %q", address, login, want)
		}
	}
}

func TestOnlySourcesArePassedOn(t *testing.T) {
	setUpSettings(t, map[string]string{
		"user/uv/uv.toml": "\ufeffexclude-newer = '7 days'\r\nfind-links = ['wheels']\r\n[pip]\r\nrequire-hashes = true\r\nkeyring-provider = 'subprocess'\r\n" +
			"[[index]]\r\nurl = 'https://user.test'\r\ndefault = true",
		"work/pyproject.toml": "[tool.uv]\noverride-dependencies = ['a==1']\n[[tool.uv.index]]\nurl = 'https://project.test'\ndefault = true\nauthenticate = 'always'\nexclude-newer = '7 days'",
	}, map[string]string{"UV_COMPILE_BYTECODE": "1", "UV_TORCH_BACKEND": "auto", "UV_A_SETTING_TO_COME": "1", "UV_HTTP_TIMEOUT": "9"})
	want := uvSettings{variables: []string{"UV_HTTP_TIMEOUT=9"}, file: table{
		"find-links": []any{filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "uv", "wheels")},
		"pip":        table{"keyring-provider": "subprocess"},
		"index":      []any{table{"url": "https://project.test", "default": true, "authenticate": "always"}},
	}}
	if got := read(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBrokenSettingsAreNamed(t *testing.T) {
	setUpSettings(t, map[string]string{"user/uv/uv.toml": "index-url = https://unquoted.test"}, nil)
	if _, err := readUVSettings(); err == nil || !strings.Contains(err.Error(), "uv.toml") {
		t.Errorf("got %v", err)
	}
}
