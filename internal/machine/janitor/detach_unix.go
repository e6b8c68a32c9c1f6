//go:build unix

package janitor

import "syscall"

// detached puts the janitor in its own session, so that it survives if this process's whole group is killed.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
