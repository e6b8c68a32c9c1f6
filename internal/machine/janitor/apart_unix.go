//go:build unix

package janitor

import "syscall"

// apart puts the janitor in its own session, so that it survives if this process's whole group is killed.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
