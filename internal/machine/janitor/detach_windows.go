package janitor

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
