package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// connectionSetting matches settings that configure a connection and hold no credentials. A URL with an @ may hold some.
	connectionSetting  = regexp.MustCompile(`^(http\.([^@]*\.)?(proxy|proxyauthmethod|sslcainfo|sslcapath|sslverify|sslbackend|version)|url\.https?://[^@]*\.insteadof)$`)
	connectionVariable = regexp.MustCompile(`^GIT_(SSL_(CAINFO|CAPATH|NO_VERIFY)|EXEC_PATH)=`)
	credentialSetting  = regexp.MustCompile(`^(credential|url)\.|\.(extraheader|cookiefile|sslcert|askpass)$`)
)

// NeedsCredentials reports whether the output of git, run with AnonymousVariables, shows that the server asked for credentials.
var NeedsCredentials = regexp.MustCompile(`could not read (Username|Password)|Authentication failed|returned error: 40[13]`).Match

// AnonymousVariables returns an environment in which git finds none of the user's credentials: no credential helper, .netrc,
// header, cookie or client certificate. It keeps the user's proxy, mirrors and CA certificates. home must not be a real home
// folder. It also reports whether the user has any setting that could provide credentials.
func AnonymousVariables(ctx context.Context, home string) (env []string, hidesCredentials bool) {
	own, _ := os.UserHomeDir()
	_, netrcErr := os.Stat(filepath.Join(own, ".netrc"))
	hidesCredentials = netrcErr == nil || os.Getenv("NETRC")+os.Getenv("GIT_ASKPASS") != ""
	env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !connectionVariable.MatchString(entry)
	})
	listed, _ := asUser(home).run(ctx, "config", "-z", "--list") // if git is broken, the fetch reports it
	count := 0
	for _, setting := range split(listed, 0) {
		if key, value, _ := strings.Cut(setting, "\n"); connectionSetting.MatchString(key) {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
			count++
		} else if credentialSetting.MatchString(key) {
			hidesCredentials = true
		}
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"HOME="+home, "USERPROFILE="+home, "XDG_CONFIG_HOME="+home, "NETRC="+os.DevNull, "SSH_ASKPASS=", "GIT_ALLOW_PROTOCOL=https:http", "LC_ALL=C"), hidesCredentials
}
