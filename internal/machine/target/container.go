package target

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var imageName = regexp.MustCompile(`^[a-zA-Z0-9\[][\w.:/@\[\]-]*$`)

// container is a target that the user's container engine starts. Unless the user passes flags for them, it gets none
// of the user's folders and only the engine's default privileges. Each run inside it also has the usual sandbox.
type container struct {
	engine, image string
	flags         []flag
}

func (c *container) command() []string {
	// An engine gives a new volume the permissions of its mount point, and this folder is writable by every user.
	const volume = "/var/tmp"
	command := []string{
		c.engine, "run", "--rm", "--interactive", "--entrypoint=python3",
		// Environments fit only the image that they were built in.
		fmt.Sprintf("--volume=reprobox-cache-%.6x:%s", sha256.Sum256([]byte(c.image)), volume),
		"--env=REPROBOX_CACHE=" + volume + "/reprobox", "--env=UV_PYTHON_INSTALL_DIR=" + volume + "/reprobox-pythons",
	}
	for _, each := range c.flags {
		if each.name != "gpus" || c.engine != "podman" {
			command = append(command, each.String())
			continue
		}
		// Before version 5, podman takes --gpus and does nothing.
		for card := range strings.SplitSeq(strings.TrimPrefix(each.value, "device="), ",") {
			command = append(command, "--device=nvidia.com/gpu="+card)
		}
	}
	return append(command, c.image, "-c", start)
}

// IsContainer reports whether the target is a container.
func (t *Target) IsContainer() bool { return t.container != nil }

// WithGPUs returns the target for a run on the GPU. It differs from t only for a container whose flags request no device.
func (t *Target) WithGPUs() *Target {
	if t.container == nil || slices.ContainsFunc(t.container.flags, func(f flag) bool { return f.name == "gpus" || f.name == "device" }) {
		return t
	}
	c := *t.container
	c.flags = append(slices.Clone(c.flags), flag{"gpus", "all"})
	return &Target{Address: t.Address, command: c.command(), container: &c}
}

// Key is the same for targets that can share a connection.
func (t *Target) Key() string { return t.Address + " " + strings.Join(t.command, " ") }
