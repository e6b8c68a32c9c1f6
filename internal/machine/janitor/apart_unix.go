//go:build unix

package janitor

import "syscall"

// apart keeps the janitor out of this program's group, which may be killed as a whole.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
