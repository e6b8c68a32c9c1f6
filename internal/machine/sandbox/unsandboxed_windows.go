package sandbox

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) func() { return func() {} }

func signalName(*os.ProcessState) string { return "" }
