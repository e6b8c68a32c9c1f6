// Package target starts reprobox on another machine, through the user's own ssh, Slurm or container
// engine, and exchanges messages with it. The remote machine needs only Python.
package target

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Target is a place to run.
type Target struct {
	Address string
	// Batch means that each run is a separate job, which may run at the same time as others.
	Batch bool
	// command starts the bootstrap script there.
	command []string
	// container is nil for a machine.
	container *container
}

// Local is the address of this machine.
const Local = "local"

var (
	plainName = regexp.MustCompile(`^[\w.%:][\w.%:,@-]*$`)
	flagName  = regexp.MustCompile(`^[a-z][a-z-]+$`)
	// start makes Python read exactly the bootstrap script from its input, and nothing after it.
	start = fmt.Sprintf(`import os;exec(b"".join(os.read(0,1) for _ in range(%d)))`, len(bootstrap))
)

// Parse reads an --on address. It returns nil for this machine.
func Parse(address string) (*Target, error) {
	if IsLocal(address) {
		return nil, nil
	}
	t := &Target{Address: address}
	scheme, rest, _ := strings.Cut(address, "://")
	place, query, _ := strings.Cut(rest, "?")
	switch flags, ok := parseFlags(query); {
	case !ok || !strings.Contains(address, "://"):
	case scheme == "ssh":
		t.command = sshCommand(address)
	case scheme == "slurm":
		t.Batch, t.command = true, slurmCommand(strings.TrimSuffix(place, "/"), flags)
	case (scheme == "docker" || scheme == "podman") && imageName.MatchString(place):
		t.container = &container{engine: scheme, image: place, flags: flags}
		t.command = t.container.command()
	}
	if t.command == nil {
		return nil, fmt.Errorf("--on %s must be local, ssh://[USER@]HOST[:PORT], slurm://[PARTITION][?FLAG=VALUE&…], "+
			"docker://IMAGE[?FLAG=VALUE&…] or podman://IMAGE[?FLAG=VALUE&…]", address)
	}
	return t, nil
}

// flag is a long option for the program that reaches a target. Its value may be empty.
type flag struct{ name, value string }

func (f flag) String() string { return strings.TrimSuffix("--"+f.name+"="+f.value, "=") }

func parseFlags(query string) (flags []flag, ok bool) {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		value, err := url.PathUnescape(value)
		if err != nil || !flagName.MatchString(name) {
			return nil, false
		}
		flags = append(flags, flag{name, value})
	}
	return flags, true
}

func slurmCommand(partition string, flags []flag) []string {
	values := map[string]string{"job-name": "reprobox", "ntasks": "1", "nodes": "1"}
	if partition != "" {
		values["partition"] = partition
	}
	for _, each := range flags {
		values[each.name] = each.value
	}
	command := []string{"srun", "--quiet"}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		command = append(command, flag{name, values[name]}.String())
	}
	return append(command, "python3", "-c", start)
}

// sshCommand returns nil for an address that is not valid.
func sshCommand(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil || !plainName.MatchString(parsed.Hostname()) || strings.Trim(parsed.Path, "/") != "" {
		return nil
	}
	command := []string{"ssh", "-T", "-o", "ServerAliveInterval=15"}
	if parsed.Port() != "" {
		command = append(command, "-p", parsed.Port())
	}
	if parsed.User != nil {
		command = append(command, "-l", parsed.User.Username())
	}
	return append(command, "--", parsed.Hostname(), "python3 -c '"+start+"'")
}

// Kind returns the scheme of a target's address. A receipt records this, and not the host name.
func Kind(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	return scheme
}

// IsBatch reports whether each run at an address is a separate job with its own GPUs.
func IsBatch(address string) bool {
	parsed, _ := Parse(address)
	return parsed != nil && parsed.Batch
}

// IsLocal reports whether an address means this machine.
func IsLocal(address string) bool { return address == "" || address == Local || address == "here" }
