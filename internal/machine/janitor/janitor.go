// Package janitor kills a process and removes a folder, even if reprobox itself is killed before it can clean up.
package janitor

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

// script reads process IDs until its input ends, which also happens when reprobox dies. It stops each
// process before listing its children, so that no new child starts in between.
const script = `
trap '' INT HUP TERM
while read -r line; do pid=$line; done
end() {
	kill -STOP "$1"
	for child in $(pgrep -P "$1"); do end "$child"; done
	kill -KILL "$1"
}
if [ -n "$pid" ]; then end "$pid"; kill -KILL "-$pid"; fi
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
`

// Janitor cleans up one folder. On a system without /bin/sh, it does so only when Close is called.
type Janitor struct {
	folder string
	shell  *exec.Cmd
	input  io.WriteCloser
}

// Start starts a janitor for a folder.
func Start(folder string) *Janitor {
	j := &Janitor{folder: folder, shell: exec.Command("/bin/sh", "-c", script, "reprobox-janitor", folder)}
	j.shell.Dir, j.shell.SysProcAttr = string(os.PathSeparator), detached()
	if input, err := j.shell.StdinPipe(); err == nil && j.shell.Start() == nil {
		j.input = input
	}
	return j
}

// Follow sets the process to kill, along with its descendants and its group. Zero means that the process has exited.
func (j *Janitor) Follow(pid int) {
	switch {
	case j.input == nil:
	case pid == 0:
		fmt.Fprintln(j.input)
	default:
		fmt.Fprintln(j.input, pid)
	}
}

// Close removes the folder.
func (j *Janitor) Close() {
	_ = os.RemoveAll(j.folder)
	if j.input != nil {
		j.Follow(0)
		_ = j.input.Close()
		_ = j.shell.Wait()
	}
}
