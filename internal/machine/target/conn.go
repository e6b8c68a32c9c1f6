package target

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

//go:embed bootstrap.py
var bootstrap string

// marker starts each message from the remote machine, to tell it from the output of login scripts.
const marker = "reprobox:"

// Conn is a running `reprobox serve`. It ends its work when the connection closes or goes silent.
type Conn struct {
	cmd    *exec.Cmd
	lines  *bufio.Reader
	stderr bytes.Buffer
	close  func() error

	writing sync.Mutex
	stdin   io.WriteCloser
}

// Dial starts reprobox on the remote machine. uv is the path of the local uv binary, or "".
func (t *Target) Dial(ctx context.Context, uv string, progress func(string)) (*Conn, error) {
	c := &Conn{cmd: exec.Command(t.command[0], t.command[1:]...)}
	stdin, err := c.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, writer := io.Pipe()
	c.stdin, c.lines = stdin, bufio.NewReader(stdout)
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = writer, &c.stderr, time.Second
	if err := c.cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s is not on PATH", t.command[0])
	} else if err != nil {
		return nil, err
	}
	var waitErr error
	exited := make(chan struct{})
	go func() { waitErr = c.cmd.Wait(); _ = writer.Close(); close(exited) }()
	c.close = sync.OnceValue(func() error {
		// Closing its input lets the remote process clean up. A job that is still queued does not read its input, so signals follow.
		_, _ = stdin.Close(), stdout.Close()
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
			select {
			case <-exited:
			case <-time.After(2 * time.Second):
				_ = c.cmd.Process.Signal(signal) // Windows supports only os.Kill
			}
		}
		<-exited
		return waitErr
	})
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	if err := c.install(uv, progress); err != nil {
		_ = c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	go func() {
		for c.write([]byte("\n"), nil) == nil {
			time.Sleep(heartbeat)
		}
	}()
	return c, nil
}

func (c *Conn) install(uv string, progress func(string)) error {
	_ = c.write([]byte(bootstrap), nil) // if the connection is lost, Receive reports why
	var remote hello
	if err := c.Receive(&remote); err != nil {
		return err
	}
	binaries, err := binariesFor(remote, uv)
	if err != nil {
		return err
	}
	offer, _ := json.Marshal(binaries)
	_ = c.write(append(offer, '\n'), nil)
	var answer struct {
		Missing []string `json:"lacks"`
	}
	if err := c.Receive(&answer); err != nil {
		return err
	}
	for _, each := range binaries {
		if slices.Contains(answer.Missing, each.Name) {
			progress("sending " + each.Name)
			if c.write(nil, []string{each.path}) != nil {
				return c.lost()
			}
		}
	}
	return nil
}

func (c *Conn) write(data []byte, files []string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stdin.Write(data)
	for _, file := range files {
		if err == nil {
			_, err = copyFile(c.stdin, file)
		}
	}
	return err
}

// Send sends a request. files maps names to local paths, and the remote machine stores each file under its name.
func (c *Conn) Send(request any, files map[string]string) error {
	var sent envelope
	var paths []string
	for name, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sent.Files, paths = append(sent.Files, sentFile{name, info.Size()}), append(paths, path)
	}
	var err error
	if sent.Request, err = json.Marshal(request); err != nil {
		return err
	}
	line, _ := json.Marshal(sent)
	if c.write(append(line, '\n'), paths) != nil {
		return c.lost()
	}
	return nil
}

// Receive reads the next message from the remote machine.
func (c *Conn) Receive(message any) error {
	for {
		line, err := c.lines.ReadString('\n')
		if err != nil {
			return c.lost()
		}
		if text, ok := strings.CutPrefix(line, marker); ok {
			return json.Unmarshal([]byte(text), message)
		}
	}
}

func (c *Conn) lost() error {
	waitErr := c.Close()
	lines := strings.Split(strings.TrimSpace(c.stderr.String()), "\n")
	stderr := strings.Join(strings.Fields(strings.Join(lines[max(0, len(lines)-3):], " ")), " ")
	return fmt.Errorf("%s exited: %s", c.cmd.Args[0], cmp.Or(stderr, fmt.Sprint(cmp.Or(waitErr, io.EOF))))
}

// Close stops the remote work. It returns an error unless the remote process exits successfully by itself.
func (c *Conn) Close() error { return c.close() }
