package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

// Fix returns instructions for getting bubblewrap on this machine, with each command on its own line.
func (Mechanism) Fix() string {
	var unset string
	if os.Getenv("REPROBOX_SANDBOX") != "" {
		if _, err := probeBubblewrap(); err == nil {
			return "Unset REPROBOX_SANDBOX, to use bubblewrap."
		}
		unset = "Unset REPROBOX_SANDBOX. "
	}
	_, err := exec.LookPath("bwrap")
	return unset + fixFor(os.DirFS("/"), err == nil)
}

func fixFor(root fs.FS, installed bool) string {
	exists := func(name string) bool { _, err := fs.Stat(root, name); return err == nil }
	setting := func(name string) string {
		value, _ := fs.ReadFile(root, "proc/sys/"+name)
		return strings.TrimSpace(string(value))
	}
	install := "apt-get update && apt-get install -y bubblewrap"
	if exists("usr/bin/dnf") {
		install = "dnf install -y bubblewrap"
	}
	// Only bubblewrap gets these privileges. The code that it runs has no capabilities.
	inContainer := func(flags ...string) string {
		fix := "Start the container as root, with these flags:\n  --" + strings.Join(flags, " --") +
			"\nor, with --on, add this to the target:\n  ?" + strings.Join(flags, "&")
		if installed {
			return fix
		}
		return "Add this line to the container's image:\n  RUN " + install + "\n" + fix
	}
	switch {
	case exists("run/.containerenv"):
		return inContainer("cap-add=SYS_ADMIN", "cap-add=NET_ADMIN", "security-opt=unmask=ALL", "security-opt=apparmor=unconfined")
	case exists(".dockerenv"):
		return inContainer("cap-add=SYS_ADMIN", "cap-add=NET_ADMIN", "security-opt=seccomp=unconfined", "security-opt=apparmor=unconfined")
	}
	var commands []string
	if !installed {
		commands = append(commands, strings.ReplaceAll(install, "&& ", "&& sudo "))
	}
	// AppArmor's own profile allows namespaces for bubblewrap, but not for what it runs. Lifting the
	// restriction would allow them for every program.
	if setting("kernel/apparmor_restrict_unprivileged_userns") == "1" && !exists("etc/apparmor.d/bwrap-userns-restrict") {
		commands = append(commands, "apt-get install -y apparmor-profiles",
			"install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
			"apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict")
	}
	const elsewhere = "a machine that has a sandbox, with --on ssh://HOST, or a container, with --on docker://IMAGE or podman://IMAGE."
	if commands == nil || setting("user/max_user_namespaces") == "0" || setting("kernel/unprivileged_userns_clone") == "0" {
		return "This machine's administrator has not allowed the namespaces that bubblewrap needs. Use " + elsewhere
	}
	return "To get bubblewrap, run:\n  sudo " + strings.Join(commands, "\n  sudo ") + "\nWithout root, use " + elsewhere
}
