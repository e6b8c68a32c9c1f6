// Package target starts reprobox on another machine, through the user's own ssh or through Slurm,
// and exchanges messages with it. The far side needs only Python.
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
	// Batch means that each run is a job of its own, beside any others.
	Batch bool
	// command starts the bootstrap script there.
	command []string
}

// Local is the address of this machine.
const Local = "local"

var (
	plainName = regexp.MustCompile(`^[\w.%:][\w.%:,@-]*$`)
	flagName  = regexp.MustCompile(`^[a-z][a-z-]+$`)
)

// Parse reads an --on address. It returns nil for this machine.
func Parse(address string) (*Target, error) {
	if IsLocal(address) {
		return nil, nil
	}
	bad := fmt.Errorf("--on %s is none of local, ssh://[USER@]HOST[:PORT] and slurm://[PARTITION][?FLAG=VALUE&…]", address)
	// Python reads the script, whose length comes first, and nothing after it.
	start := fmt.Sprintf(`import os;exec(b"".join(os.read(0,1) for _ in range(%d)))`, len(bootstrap))
	if rest, ok := strings.CutPrefix(address, "slurm://"); ok {
		partition, query, _ := strings.Cut(rest, "?")
		flags := map[string]string{"job-name": "reprobox", "ntasks": "1", "nodes": "1"}
		if partition = strings.TrimSuffix(partition, "/"); partition != "" {
			flags["partition"] = partition
		}
		for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
			name, value, _ := strings.Cut(pair, "=")
			value, err := url.PathUnescape(value)
			if err != nil || !flagName.MatchString(name) {
				return nil, bad
			}
			flags[name] = value
		}
		command := []string{"srun", "--quiet"}
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			command = append(command, strings.TrimSuffix("--"+name+"="+flags[name], "="))
		}
		return &Target{Address: address, Batch: true, command: append(command, "python3", "-c", start)}, nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "ssh" || !plainName.MatchString(parsed.Hostname()) || strings.Trim(parsed.Path, "/") != "" {
		return nil, bad
	}
	command := []string{"ssh", "-T", "-o", "ServerAliveInterval=15"}
	if parsed.Port() != "" {
		command = append(command, "-p", parsed.Port())
	}
	if parsed.User != nil {
		command = append(command, "-l", parsed.User.Username())
	}
	return &Target{Address: address, command: append(command, "--", parsed.Hostname(), "python3 -c '"+start+"'")}, nil
}

// Kind names a target without naming its host, for a receipt.
func Kind(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	return scheme
}

// IsBatch reports whether an address is one where each run is a job of its own, with cards of its own.
func IsBatch(address string) bool {
	parsed, _ := Parse(address)
	return parsed != nil && parsed.Batch
}

// IsLocal reports whether an address means this machine.
func IsLocal(address string) bool { return address == "" || address == Local || address == "here" }
