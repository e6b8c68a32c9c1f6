package sandbox

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheFixFitsTheMachine(t *testing.T) {
	const restricted = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	for _, c := range []struct {
		file, content  string
		installed      bool
		want, unwanted string
	}{
		{"", "", false, "\n  sudo apt-get update && sudo apt-get install -y bubblewrap\n", "apparmor"},
		{"usr/bin/dnf", "", false, "\n  sudo dnf install -y bubblewrap\n", "apt"},
		{restricted, "1\n", true, "\n  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict\n", "-y bubblewrap"},
		{"proc/sys/user/max_user_namespaces", "0\n", false, "--on ssh://HOST", "sudo"},
		{".dockerenv", "", false, "RUN apt-get update && apt-get install -y bubblewrap\n", "privileged"},
		{"run/.containerenv", "", true, "--security-opt=unmask=ALL", "RUN"},
	} {
		got := fixFor(fstest.MapFS{c.file: {Data: []byte(c.content)}}, c.installed)
		if !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("with %q: %s", c.file, got)
		}
	}
}
