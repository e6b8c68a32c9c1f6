package janitor

import "syscall"

func apart() *syscall.SysProcAttr { return nil }
