package sandbox

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// This file has the seccomp filter that complements Landlock. It denies some system calls, and passes
// those whose safety depends on their arguments to the supervisor.

// A rule decides how one system call is handled.
type rule struct {
	// test is BPF code in which every path ends in a return.
	test []bpf.Instruction
	// handle answers the call if the test returns notify. A nil error makes the call return 0.
	handle func(*guard, *call) error
}

// rules maps the numbers of system calls to their rules. Any other call is allowed.
type rules map[uint32]rule

var (
	allow  = []bpf.Instruction{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}}
	notify = []bpf.Instruction{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}}
	// skip makes a call succeed without doing anything.
	skip = refuse(0)
)

func refuse(errno unix.Errno) []bpf.Instruction {
	return []bpf.Instruction{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// ifBits runs then if the bits of an argument that mask selects equal value. It sees the lower 32 bits, which is all of an int.
func ifBits(argument, mask, value uint32, then []bpf.Instruction) []bpf.Instruction {
	const firstArgument = 16
	return append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: firstArgument + 8*argument, Size: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(then))},
	}, then...)
}

func ifEqual(argument, value uint32, then []bpf.Instruction) []bpf.Instruction {
	return ifBits(argument, ^uint32(0), value, then)
}

func (r rules) set(test []bpf.Instruction, calls ...uint32) {
	for _, number := range calls {
		r[number] = rule{test: test}
	}
}

// rulesFor returns a policy's rules. supervisor is that process's id.
func rulesFor(p Policy, supervisor int) rules {
	r := rules{}
	// io_uring would make calls that the filter does not see.
	r.set(refuse(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	// Landlock does not block these in the home folder, where they would reveal the names and origins of files.
	r.set(refuse(unix.ENOSYS), unix.SYS_INOTIFY_ADD_WATCH, unix.SYS_FANOTIFY_MARK)
	r.set(refuse(unix.ENOTSUP), unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_GETXATTRAT, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_LISTXATTRAT)
	r.addControls(p)
	r.addSockets(p)
	r.addAttributes(p)
	if p.Mechanism.Supervised {
		// If the supervisor exited, a listener that the program installed could answer in its place.
		const ownListener = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
		r.set(slices.Concat(ifBits(1, ownListener, ownListener, refuse(unix.EBUSY)), allow), unix.SYS_SECCOMP)
		r.addProcesses(supervisor)
		r.addOpening(p)
		r.addSharedMemory(p)
	}
	return r
}

// addControls denies the ioctls that choose a process to signal, and those that modify a file through a read-only descriptor.
func (r rules) addControls(p Policy) {
	const request, fioSetOwn, siocSpgrp, writes, kind = 1, 0x8901, 0x8902, 1 << 30, 0xff << 8
	test := slices.Concat(ifEqual(request, fioSetOwn, refuse(unix.EPERM)), ifEqual(request, siocSpgrp, refuse(unix.EPERM)))
	for _, ofFileSystems := range []uint32{'f', 'v', 'X', 0x94} {
		if !p.Mechanism.OwnMounts {
			test = append(test, ifBits(request, writes|kind, writes|ofFileSystems<<8, refuse(unix.ENOTSUP))...)
		}
	}
	r.set(slices.Concat(test, allow), unix.SYS_IOCTL)
}

// load applies the rules to the calling thread. If listen is set, it returns the descriptor that receives the notifications.
func (r rules) load(listen bool) (listener int, err error) {
	const number, architecture, x32 = 0, 4, 0x40000000
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	program := slices.Concat(
		[]bpf.Instruction{bpf.LoadAbsolute{Off: architecture, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: native, SkipTrue: 1}}, refuse(unix.ENOSYS),
		[]bpf.Instruction{bpf.LoadAbsolute{Off: number, Size: 4}, bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32, SkipTrue: 1}}, refuse(unix.ENOSYS),
	)
	for _, call := range slices.Sorted(maps.Keys(r)) {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(r[call].test))})
		program = append(program, r[call].test...)
	}
	raw, err := bpf.Assemble(append(program, allow...))
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, each := range raw {
		filter[i] = unix.SockFilter{Code: each.Op, Jt: each.Jt, Jf: each.Jf, K: each.K}
	}
	var flags uintptr
	if listen { // a signal must not restart a call that the supervisor has already made
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	loaded := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	descriptor, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&loaded)))
	if errno != 0 {
		return 0, fmt.Errorf("loading the seccomp filter: %w", errno)
	}
	return int(descriptor), nil
}

// Legacy system calls that only amd64 has. On arm64, the C library uses the variants that end in "at".
const (
	sysOpen, sysLink, sysUnlink, sysChmod                = 2, 86, 87, 90
	sysChown, sysLchown, sysUtime, sysUtimes, sysFutimes = 92, 94, 132, 235, 261

	hasOlderCalls = runtime.GOARCH == "amd64"
)
