package tracker

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// token is what is known about a site's credentials.
type token struct {
	// header is the value of Authorization, or empty if there is no token for the site.
	header string
	// from names the environment variable or the program that the token came from.
	from string
	// advice says how to provide a token, and which token was not sent because it is for another host.
	advice string
}

// variable is an environment variable that holds a token, and the host that the token is for.
type variable struct {
	name string
	// hosts are the variables that name the host. The first that is set counts.
	hosts []string
	// defaultHost is the host if none of them is set.
	defaultHost string
}

// tokenVariables are the environment variables that gh and glab read a token from.
var tokenVariables = []string{
	"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN",
	"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "CI_JOB_TOKEN",
}

func findToken(ctx context.Context, kind string, site *url.URL) token {
	variables, advice := variablesOf(kind, site)
	var withheld string
	for _, v := range variables {
		secret := strings.TrimSpace(os.Getenv(v.name))
		if secret == "" {
			continue
		}
		host := cmp.Or(firstSet(v.hosts...), v.defaultHost)
		if sameHost(host, site) {
			return newToken(kind, site, secret, v.name, advice)
		}
		if host == "" {
			withheld = fmt.Sprintf(" (%s was not sent, because %s is not set)", v.name, v.hosts[0])
		} else {
			withheld = fmt.Sprintf(" (%s was not sent, because it belongs to %s)", v.name, hostOf(host))
		}
	}
	if secret, from := storedToken(ctx, kind, site); secret != "" {
		return newToken(kind, site, secret, from, advice)
	}
	return token{advice: advice + withheld}
}

func variablesOf(kind string, site *url.URL) (variables []variable, advice string) {
	switch kind {
	case GitHub:
		ghToken := variable{"GH_TOKEN", nil, "github.com"}
		if strings.HasSuffix(hostOf(os.Getenv("GH_HOST")), ".ghe.com") {
			ghToken.hosts = []string{"GH_HOST"}
		}
		// A workflow's own token is for the server that runs the workflow.
		variables = []variable{ghToken, {"GITHUB_TOKEN", []string{"GITHUB_SERVER_URL"}, "github.com"}}
		if site.Host == "github.com" {
			return variables, "set GH_TOKEN or GITHUB_TOKEN, or run `gh auth login`"
		}
		hosts := []string{"GH_HOST"}
		return append([]variable{{"GH_ENTERPRISE_TOKEN", hosts, ""}, {"GITHUB_ENTERPRISE_TOKEN", hosts, ""}}, variables...),
			fmt.Sprintf("set GH_ENTERPRISE_TOKEN and GH_HOST=%s, or run `gh auth login --hostname %[1]s`", site.Host)
	case GitLab:
		hosts := []string{"GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"}
		return []variable{{"GITLAB_TOKEN", hosts, "gitlab.com"}, {"GITLAB_ACCESS_TOKEN", hosts, "gitlab.com"}},
			fmt.Sprintf("set GITLAB_TOKEN and GITLAB_HOST=%s, or run `glab auth login --hostname %[1]s`", site.Host)
	case Jira:
		// Jira and Gitea have no single public service, so a token with no host is for the URL that the user gave.
		return []variable{{"JIRA_API_TOKEN", []string{"JIRA_URL", "JIRA_SERVER"}, site.Host}},
			fmt.Sprintf("set JIRA_API_TOKEN and JIRA_URL=%s, with JIRA_EMAIL for Jira Cloud and without it for a personal access token", site)
	default:
		hosts := []string{"GITEA_URL", "GITEA_SERVER_URL", "FORGEJO_URL", "FORGEJO_SERVER_URL"}
		return []variable{{"GITEA_TOKEN", hosts, site.Host}, {"FORGEJO_TOKEN", slices.Concat(hosts[2:], hosts[:2]), site.Host}},
			fmt.Sprintf("set GITEA_TOKEN (or FORGEJO_TOKEN) and GITEA_URL=%s, or run `tea login add`", site)
	}
}

func newToken(kind string, site *url.URL, secret, from, advice string) token {
	user := firstSet("JIRA_EMAIL", "JIRA_USER")
	switch {
	case kind == Gitea:
		return token{"token " + secret, from, advice}
	case kind == Jira && user != "" && !strings.EqualFold(os.Getenv("JIRA_AUTH_TYPE"), "bearer"):
		return token{"Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+secret)), from, advice}
	case kind == Jira && kindOfHost(site.Host) == Jira:
		return token{advice: "set JIRA_EMAIL, which Jira Cloud needs as well as JIRA_API_TOKEN"}
	}
	return token{"Bearer " + secret, from, advice}
}

// storedToken returns the token that the tracker's own CLI has stored for a site.
func storedToken(ctx context.Context, kind string, site *url.URL) (secret, from string) {
	switch kind {
	case GitHub:
		return commandOutput(ctx, "gh", "auth", "token", "--hostname", site.Host), "`gh auth token`"
	case GitLab:
		secret = commandOutput(ctx, "glab", "config", "get", "token", "--host", site.Host)
		// For an unknown host, glab returns its default token, which must not be sent there.
		if secret != "" && site.Host != "gitlab.com" && secret == commandOutput(ctx, "glab", "config", "get", "token", "--host", "unknown.invalid") {
			return "", ""
		}
		return secret, "glab's configuration"
	case Gitea:
		return teaToken(site), "tea's configuration"
	}
	return "", ""
}

// commandOutput returns a program's output if that is a single word, and "" otherwise or if the program fails.
func commandOutput(ctx context.Context, program string, arguments ...string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, arguments...)
	// gh and glab would return the token in these variables for any host.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(tokenVariables, strings.ToUpper(name))
	})
	command.WaitDelay = time.Second
	out, err := command.Output()
	if words := strings.Fields(string(out)); err == nil && len(words) == 1 {
		return words[0]
	}
	return ""
}

func teaToken(site *url.URL) string {
	home, _ := os.UserHomeDir()
	native, _ := os.UserConfigDir()
	for _, dir := range []string{os.Getenv("XDG_CONFIG_HOME"), native, os.Getenv("LOCALAPPDATA"), filepath.Join(home, ".config")} {
		data, err := os.ReadFile(filepath.Join(dir, "tea", "config.yml"))
		var config struct {
			Logins []struct {
				URL, Token string
				Default    bool
			}
		}
		if !filepath.IsAbs(dir) || err != nil || yaml.Unmarshal(data, &config) != nil {
			continue
		}
		var secret string
		for _, login := range config.Logins {
			if sameHost(login.URL, site) && (secret == "" || login.Default) {
				secret = login.Token
			}
		}
		return secret
	}
	return ""
}

func firstSet(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// hostOf returns the host and port of a URL, whose scheme may be omitted.
func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
}

func sameHost(address string, site *url.URL) bool { return hostOf(address) == hostOf(site.Host) }
