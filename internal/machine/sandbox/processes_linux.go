package sandbox

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// This file finds a run's processes, and keeps them from acting on any other.

type process struct {
	pid, parent, group int
	resident           uint64
}

// readProcess also takes the id of a thread.
func readProcess(pid int) (process, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= 21 {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	group, _ := strconv.Atoi(fields[2])
	pages, _ := strconv.ParseUint(fields[21], 10, 64)
	return process{pid, parent, group, pages * uint64(os.Getpagesize())}, true
}

func descendants() []process {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, exists := readProcess(pid); exists {
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found) && i < len(entries); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// addProcesses guards the calls that signal a process, or change its limits or its priority. Landlock
// restricts signals only from version 6, and does not restrict the other calls.
func (r rules) addProcesses(supervisor int) {
	const ioprioProcess = 1
	// Zero is the caller, or its group.
	r.guardFirstArgument(unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
		unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR)
	r.set(slices.Concat(ifEqual(1, uint32(supervisor), refuse(unix.EPERM)), allow), unix.SYS_SETPGID)
	r.set(refuse(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL)

	// These can also name all of a user's processes.
	r[unix.SYS_SETPRIORITY] = rule{slices.Concat(ifEqual(0, unix.PRIO_PROCESS, notify), refuse(unix.EPERM)), targetIn(1)}
	r[unix.SYS_IOPRIO_SET] = rule{slices.Concat(ifEqual(0, ioprioProcess, notify), refuse(unix.EPERM)), targetIn(1)}

	// A descriptor's owner gets a signal, of the program's choice, when there is input.
	r[unix.SYS_FCNTL] = rule{slices.Concat(ifEqual(1, unix.F_SETOWN, notify), ifEqual(1, unix.F_SETOWN_EX, refuse(unix.EPERM)), allow), targetIn(2)}
}

func (r rules) guardFirstArgument(calls ...uint32) {
	for _, number := range calls {
		r[number] = rule{slices.Concat(ifEqual(0, 0, allow), notify), targetIn(0)}
	}
}

// targetIn returns the handler for a call that has a process, a thread or a negated group in an argument.
// The argument is in a register, where no other thread can change it.
func targetIn(argument int) func(*guard, *call) error {
	return func(_ *guard, c *call) error {
		switch target := c.int(argument); {
		case target == 0:
			return errProceed
		case target == -1: // every process
			return unix.EPERM
		case target < 0:
			return mayReachGroup(-target)
		default:
			return mayReachProcess(target)
		}
	}
}

// mayReachGroup relies on the run's session: no process outside it can join one of its groups.
func mayReachGroup(group int) error {
	if slices.ContainsFunc(descendants(), func(p process) bool { return p.group == group }) {
		return errProceed
	}
	return unix.ESRCH
}

func mayReachProcess(pid int) error {
	p, exists := readProcess(pid)
	if !exists {
		return unix.ESRCH
	}
	for exists && p.parent != os.Getpid() {
		if p.parent == 0 {
			return unix.EPERM
		}
		p, exists = readProcess(p.parent)
	}
	// If an ancestor exits during the loop, the chain breaks. The slower scan of all descendants then decides.
	if exists || slices.ContainsFunc(descendants(), func(p process) bool { return p.pid == pid }) {
		return errProceed
	}
	return unix.EPERM
}
