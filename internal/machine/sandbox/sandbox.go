// Package sandbox runs a stranger's program away from the user's files, network and processes.
//
// It uses bubblewrap where that runs, and else Landlock with a seccomp filter. Either way a
// supervisor, which is this very program started again, watches the limits, sees how the program
// ended, and leaves no process behind. Under Landlock it also answers the system calls that Landlock
// does not cover. docs/sandbox.md says what is closed, and docs/security.md has the threat model.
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

// Mechanism is a way to isolate that has been seen to work on this machine.
type Mechanism struct {
	Name string `json:"name"`
	// ABI is Landlock's version.
	ABI int `json:"abi,omitempty"`
	// Lacks says why nothing better was chosen.
	Lacks string `json:"lacks,omitempty"`
	// OwnNetwork means that a program under Landlock can be given a loopback of its own.
	OwnNetwork bool `json:"own_network,omitempty"`
	// OwnMounts means that it can also be given a /proc of its own, and a read-only view of all else.
	OwnMounts bool `json:"own_mounts,omitempty"`
	// Supervised means that the supervisor can answer the system calls that Landlock does not cover.
	Supervised bool `json:"supervised,omitempty"`
	// NoUserNamespace means that bubblewrap runs by root's own rights.
	NoUserNamespace bool `json:"no_user_namespace,omitempty"`
}

// Best returns the best mechanism here, or the one that REPROBOX_SANDBOX asks for.
var Best = sync.OnceValues(func() (Mechanism, error) {
	wanted := os.Getenv("REPROBOX_SANDBOX")
	name, _, _ := strings.Cut(wanted, "-")
	if !slices.Contains([]string{"", Bubblewrap, Landlock, None}, name) {
		return Mechanism{}, fmt.Errorf("REPROBOX_SANDBOX is %q, and may be bubblewrap, landlock, landlock-ABI or none", wanted)
	}
	if name == None {
		return Mechanism{Name: None, Lacks: "REPROBOX_SANDBOX is none"}, nil
	}
	return probe(wanted), nil
})

// Complete reports whether the mechanism is enough for a stranger's code. Before its ninth
// version, Landlock alone leaves the user's agent sockets within reach.
func (m Mechanism) Complete() bool { return m.Name == Bubblewrap || m.Supervised || m.ABI >= 9 }

// Policy is what a program may reach, and how much it may use.
type Policy struct {
	Mechanism Mechanism `json:"mechanism"`
	// ReadOnly adds to the system's folders. The home folder itself is never among them.
	ReadOnly []string `json:"read_only"`
	// OwnCode means that the program is the user's own, and may read all that they can.
	OwnCode bool `json:"own_code,omitempty"`
	// Overlays are mounted in their order, under bubblewrap. Replaced then maps folders to those to show in their place.
	Overlays []Overlay         `json:"overlays,omitempty"`
	Replaced map[string]string `json:"replaced,omitempty"`
	// Writable is the scratch folder, and Temp the folder that bubblewrap shows as /tmp.
	Writable string `json:"writable"`
	Temp     string `json:"temp,omitempty"`
	// SharedMemory is a folder in Writable that stands for /dev/shm under Landlock. Run makes one if it is empty.
	SharedMemory string `json:"shared_memory,omitempty"`
	Network      bool   `json:"network,omitempty"`
	GPUs         bool   `json:"gpus,omitempty"`
	// Image takes the place of the system's folders, under bubblewrap. It may be nil.
	Image *Image `json:"image,omitempty"`
	// Port leads from the program's 127.0.0.1 to Command.Serve, if the policy HasPort. Zero is none.
	Port int `json:"port,omitempty"`
	// MaxMemory is for the program and its children together. Zero is no limit.
	MaxMemory uint64 `json:"max_memory,omitempty"`
}

// Overlay lets a program write in a folder, which stays as it is.
type Overlay struct {
	Folder string `json:"folder"`
	// Changes is the folder that gets what is written. If it is empty, that is kept in memory.
	Changes string `json:"changes,omitempty"`
}

// Image is a folder to show as the root.
type Image struct {
	Root string `json:"root"`
	// Over maps paths of the image's to the folders to show in their place.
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

// Isolation says what the policy does and does not close to a program.
func (p Policy) Isolation() schemas.Isolation {
	m := p.Mechanism
	wrapped, locked := m.Name == Bubblewrap, m.Name == Landlock
	isolation := schemas.Isolation{Mechanism: m.Name, Complete: m.Complete(), Isolated: []string{}, NotIsolated: []string{}}
	for _, part := range []struct {
		name   string
		closed bool
	}{
		{"network", (wrapped || locked) && !p.Network},
		{"home folder", (wrapped || locked) && !p.OwnCode},
		{"writing outside the scratch folder", wrapped || m.Supervised || m.ABI >= 3},
		{"environment variables", !p.OwnCode},
		{"signals to other processes", wrapped || m.Supervised || m.ABI >= 6},
		{"local sockets", wrapped && !p.Network || m.Supervised || m.ABI >= 9},
		{"the list of processes", wrapped || m.OwnMounts || m.Supervised},
		{"shared memory", wrapped || m.Supervised},
	} {
		if part.closed {
			isolation.Isolated = append(isolation.Isolated, part.name)
		} else {
			isolation.NotIsolated = append(isolation.NotIsolated, part.name)
		}
	}
	if locked && !m.Supervised && p.MaxMemory > 0 {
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
	// Terminal means that Stdout is a terminal of the program's own, which it reads and controls too.
	Terminal bool `json:"terminal,omitempty"`
	// Follow, for RunBare, is told the process's id, and zero once that has ended. It may be nil.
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
	// Error says why it did not start.
	Error string `json:"error,omitempty"`
}
