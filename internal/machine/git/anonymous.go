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
	// connectionSetting says how to reach a server, and holds no login for one. An address with an @ may have one.
	connectionSetting  = regexp.MustCompile(`^(http\.([^@]*\.)?(proxy|proxyauthmethod|sslcainfo|sslcapath|sslverify|sslbackend|version)|url\.https?://[^@]*\.insteadof)$`)
	connectionVariable = regexp.MustCompile(`^GIT_(SSL_(CAINFO|CAPATH|NO_VERIFY)|EXEC_PATH)=`)
	loginSetting       = regexp.MustCompile(`^(credential|url)\.|\.(extraheader|cookiefile|sslcert|askpass)$`)
)

// WantsLogin reports whether the output of a git with AnonymousVariables says that the server asked for a login.
var WantsLogin = regexp.MustCompile(`could not read (Username|Password)|Authentication failed|returned error: 40[13]`).Match

// AnonymousVariables returns the environment of a git that finds none of the user's logins: no credential helper, .netrc,
// header, cookie or client certificate. It keeps their proxy, mirrors and certificate authorities. home is a folder of no user's.
// It also reports whether the user has anything that could be a login.
func AnonymousVariables(ctx context.Context, home string) (env []string, withholdsLogin bool) {
	own, _ := os.UserHomeDir()
	_, netrcErr := os.Stat(filepath.Join(own, ".netrc"))
	withholdsLogin = netrcErr == nil || os.Getenv("NETRC")+os.Getenv("GIT_ASKPASS") != ""
	env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !connectionVariable.MatchString(entry)
	})
	listed, _ := asUser(home).run(ctx, "config", "-z", "--list") // the fetch says what is wrong with git
	count := 0
	for _, setting := range split(listed, 0) {
		if key, value, _ := strings.Cut(setting, "\n"); connectionSetting.MatchString(key) {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
			count++
		} else if loginSetting.MatchString(key) {
			withholdsLogin = true
		}
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"HOME="+home, "USERPROFILE="+home, "XDG_CONFIG_HOME="+home, "NETRC="+os.DevNull, "SSH_ASKPASS=", "GIT_ALLOW_PROTOCOL=https:http", "LC_ALL=C"), withholdsLogin
}
