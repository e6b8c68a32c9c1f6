// Package sandbox runs an untrusted program without access to the user's files, network and processes.
//
// It uses bubblewrap if that works, and otherwise Landlock with a seccomp filter. In both cases a supervisor, which is a second process
// of this binary, enforces the limits, reports how the program exited, and kills any remaining processes. Under Landlock it also handles
// the system calls that Landlock does not restrict. docs/sandbox.md lists what is blocked, and docs/security.md has the threat model.
package sandbox

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/schemas"
)

// The names of the mechanisms.
const (
	Bubblewrap = "bubblewrap"
	Landlock   = "landlock"
	None       = "none"
)

// Mechanism is a kind of sandbox that has been tested to work on this machine.
type Mechanism struct {
	Name string `json:"name"`
	// ABI is Landlock's version.
	ABI int `json:"abi,omitempty"`
	// FallbackReason explains why a better mechanism was not chosen.
	FallbackReason string `json:"lacks,omitempty"`
	// OwnNetwork means that a program under Landlock can be given a loopback of its own.
	OwnNetwork bool `json:"own_network,omitempty"`
	// OwnMounts means that it can also have its own /proc, and a read-only view of everything else.
	OwnMounts bool `json:"own_mounts,omitempty"`
	// Supervised means that the supervisor can answer the system calls that Landlock does not cover.
	Supervised bool `json:"supervised,omitempty"`
	// NoUserNamespace means that bubblewrap uses root's privileges instead of a user namespace.
	NoUserNamespace bool `json:"no_user_namespace,omitempty"`
}

// Best returns the best mechanism here, or the one that REPROBOX_SANDBOX asks for.
var Best = sync.OnceValues(func() (Mechanism, error) {
	wanted := os.Getenv("REPROBOX_SANDBOX")
	name, _, _ := strings.Cut(wanted, "-")
	if !slices.Contains([]string{"", Bubblewrap, Landlock, None}, name) {
		return Mechanism{}, fmt.Errorf("REPROBOX_SANDBOX is %q, but must be bubblewrap, landlock, landlock-ABI or none", wanted)
	}
	if name == None {
		return Mechanism{Name: None, FallbackReason: "REPROBOX_SANDBOX is none"}, nil
	}
	return probe(wanted), nil
})

// Complete reports whether the mechanism is safe for untrusted code. Before version 9, Landlock alone
// does not block the user's Unix sockets, such as ssh-agent's.
func (m Mechanism) Complete() bool { return m.Name == Bubblewrap || m.Supervised || m.ABI >= 9 }

// Policy is what a program may reach, and how much it may use.
type Policy struct {
	Mechanism Mechanism `json:"mechanism"`
	// ReadOnly lists paths that are readable in addition to the system folders. The home folder itself is never included.
	ReadOnly []string `json:"read_only"`
	// OwnCode means that the program is the user's own, and may read all that they can.
	OwnCode bool `json:"own_code,omitempty"`
	// Overlays are mounted in order, under bubblewrap. Replaced maps folders to the folders that are then mounted over them.
	Overlays []Overlay         `json:"overlays,omitempty"`
	Replaced map[string]string `json:"replaced,omitempty"`
	// Writable is the scratch folder, and Temp the folder that bubblewrap shows as /tmp.
	Writable string `json:"writable"`
	Temp     string `json:"temp,omitempty"`
	// SharedMemory is a folder in Writable that replaces /dev/shm under Landlock. Run creates one if this is empty.
	SharedMemory string `json:"shared_memory,omitempty"`
	Network      bool   `json:"network,omitempty"`
	GPUs         bool   `json:"gpus,omitempty"`
	// Image takes the place of the system's folders, under bubblewrap. It may be nil.
	Image *Image `json:"image,omitempty"`
	// Port is a port on the program's 127.0.0.1 that connects to Command.Serve. It requires HasPort. Zero means none.
	Port int `json:"port,omitempty"`
	// MaxMemory is for the program and its children together. Zero is no limit.
	MaxMemory uint64 `json:"max_memory,omitempty"`
}

// Overlay lets a program write in a folder without changing the real folder.
type Overlay struct {
	Folder string `json:"folder"`
	// Changes is the folder that receives the writes. If it is empty, they are kept in memory.
	Changes string `json:"changes,omitempty"`
}

// Image is a folder to mount as the root.
type Image struct {
	Root string `json:"root"`
	// Over maps paths in the image to the folders that are mounted over them.
	Over map[string]string `json:"over,omitempty"`
}

// Has reports whether the image has something at a path.
func (i *Image) Has(path string) bool {
	_, err := os.Lstat(filepath.Join(i.Root, path))
	return err == nil
}

// Where a program in an Image finds the libraries and the programs of this machine's GPU driver.
const (
	DriverLibraries = "/.reprobox/lib"
	DriverPrograms  = "/.reprobox/bin"
)

// Loopback reports whether a program's processes can connect to each other's ports.
func (p Policy) Loopback() bool {
	return p.Network || p.Mechanism.Name != Landlock || p.Mechanism.OwnNetwork
}

// OwnLoopback reports whether a program has a loopback, and one that is not the machine's.
func (p Policy) OwnLoopback() bool { return p.Mechanism.Name != None && !p.Network && p.Loopback() }

// HasPort reports whether a program can be given a Port.
func (p Policy) HasPort() bool { return p.OwnLoopback() || p.Mechanism.Supervised && !p.Network }

// Isolation lists what the policy blocks and what it does not.
func (p Policy) Isolation() schemas.Isolation {
	m := p.Mechanism
	isBubblewrap, isLandlock := m.Name == Bubblewrap, m.Name == Landlock
	isolation := schemas.Isolation{Mechanism: m.Name, Complete: m.Complete(), Isolated: []string{}, NotIsolated: []string{}}
	for _, part := range []struct {
		name    string
		blocked bool
	}{
		{"network", (isBubblewrap || isLandlock) && !p.Network},
		{"home folder", (isBubblewrap || isLandlock) && !p.OwnCode},
		{"writing outside the scratch folder", isBubblewrap || m.Supervised || m.ABI >= 3},
		{"environment variables", !p.OwnCode},
		{"signals to other processes", isBubblewrap || m.Supervised || m.ABI >= 6},
		{"local sockets", isBubblewrap && !p.Network || m.Supervised || m.ABI >= 9},
		{"the list of processes", isBubblewrap || m.OwnMounts || m.Supervised},
		{"shared memory", isBubblewrap || m.Supervised},
	} {
		if part.blocked {
			isolation.Isolated = append(isolation.Isolated, part.name)
		} else {
			isolation.NotIsolated = append(isolation.NotIsolated, part.name)
		}
	}
	if isLandlock && !m.Supervised && p.MaxMemory > 0 {
		isolation.NotIsolated = append(isolation.NotIsolated, "the size of files in /dev/shm, which is unlimited")
	}
	return isolation
}

// Command is a program to run.
type Command struct {
	Args   []string  `json:"args"`
	Dir    string    `json:"dir"`
	Env    []string  `json:"env"`
	Stdout io.Writer `json:"-"`
	Stderr io.Writer `json:"-"`
	// Terminal means that Stdout is the program's own pseudo-terminal, which is also its stdin and its controlling terminal.
	Terminal bool `json:"terminal,omitempty"`
	// Follow is called with the ID of an unsandboxed process, and with zero once it has exited. It may be nil.
	Follow func(pid int) `json:"-"`
	// Serve is given the listener of the policy's Port, and closes it.
	Serve func(listener *os.File) `json:"-"`
}

// Exit is how a program ended.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// Limit names the limit at which the supervisor ended it: memory, processes or disk.
	Limit string `json:"limit,omitempty"`
	// Error explains why the program did not start.
	Error string `json:"error,omitempty"`
}
