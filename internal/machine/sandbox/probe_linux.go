package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// This file finds out what works on this machine, by trying it.

func probe(wanted string) Mechanism {
	reason := "REPROBOX_SANDBOX is " + wanted
	if !strings.HasPrefix(wanted, Landlock) {
		m, err := probeBubblewrap()
		if err == nil {
			return m
		}
		reason = err.Error()
	}
	abi, _ := landlock.LandlockGetABIVersion()
	if older, err := strconv.Atoi(strings.TrimPrefix(wanted, Landlock+"-")); err == nil {
		abi = min(abi, older)
	}
	switch {
	case wanted == Bubblewrap:
		return Mechanism{Name: None, FallbackReason: reason}
	case abi < 2: // the first version cannot move a file between folders, which Python's libraries do
		return Mechanism{Name: None, FallbackReason: reason + ", and the kernel has no usable Landlock"}
	}
	ownNetwork := canOwnNetwork()
	m := Mechanism{Name: Landlock, ABI: abi, FallbackReason: reason, OwnNetwork: ownNetwork, OwnMounts: ownNetwork && canOwnMounts(), Supervised: true}
	if err := tryGuard(m); err != nil {
		m.Supervised = false
		m.FallbackReason += fmt.Sprintf(", and Landlock %d cannot be supplemented with seccomp notifications here (%v)", abi, err)
	}
	return m
}

// probeBubblewrap actually runs bubblewrap, because on Ubuntu and in most containers it can be installed but blocked.
func probeBubblewrap() (Mechanism, error) {
	m := Mechanism{Name: Bubblewrap}
	try := func() ([]byte, error) {
		return exec.Command("bwrap", slices.Concat([]string{"--ro-bind", "/", "/", "--unshare-net"}, m.bubblewrapArguments(), []string{"true"})...).CombinedOutput()
	}
	out, err := try()
	// A user namespace cannot mount its own /proc while part of the old one is masked, as NVIDIA's runtime
	// does. Root does not need a user namespace.
	if err != nil && os.Getuid() == 0 {
		m.NoUserNamespace = true
		out, err = try()
	}
	switch {
	case err == nil:
		return m, nil
	case errors.Is(err, exec.ErrNotFound):
		return m, errors.New("bubblewrap is not installed")
	}
	return m, fmt.Errorf("bubblewrap cannot run here (%s)", cmp.Or(strings.TrimSpace(string(out)), err.Error()))
}

// tryGuard runs useGuard in the sandbox. This fails if processes may not read their children's memory,
// or if something else already receives seccomp notifications, as with WSL's mirrored networking.
func tryGuard(m Mechanism) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "reprobox-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var stderr strings.Builder
	policy := Policy{Mechanism: m, ReadOnly: []string{self}, Writable: scratch}
	exit, err := Run(context.Background(), policy, Command{Args: []string{"/proc/self/exe", guardedStage}, Dir: scratch, Stderr: &stderr})
	if err == nil && exit != (Exit{}) {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), confineError))
	}
	return err
}

// useGuard makes calls that, when guarded, succeed only if the guard can read their arguments and return a descriptor.
func useGuard() error {
	if _, err := os.ReadFile("/proc/self/status"); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Bind(socket, &unix.SockaddrUnix{Name: "@" + rand.Text()}), unix.Listen(socket, 1))
}
