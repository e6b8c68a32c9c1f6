package target

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// sshd may take hours to notice a broken connection, so the client sends empty lines as a heartbeat.
const (
	heartbeat        = 5 * time.Second
	heartbeatTimeout = 2 * time.Minute
)

// envelope is a request's line. The files' bytes follow it.
type envelope struct {
	Request json.RawMessage `json:"request"`
	Files   []sentFile      `json:"files"`
}

type sentFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Handler is called for each request in turn, with the folder that holds all files received so far. It
// returns the work that answers the request, or nil. The work may send any number of messages.
type Handler func(ctx context.Context, request json.RawMessage, dir string) (work func(send func(message any)))

// Serve runs on the remote machine. It handles requests concurrently, until its input ends or the heartbeat stops.
func Serve(ctx context.Context, in io.Reader, out io.Writer, handle Handler) error {
	dir, err := os.MkdirTemp("", "reprobox-serve-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var working sync.WaitGroup
	defer working.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	silence := time.AfterFunc(heartbeatTimeout, func() { end(errors.New("the connection timed out")) })
	defer silence.Stop()
	requests := make(chan json.RawMessage)
	go func() { end(readRequests(bufio.NewReader(watched{in, silence}), dir, requests)) }()
	var sending sync.Mutex
	send := func(message any) {
		sending.Lock()
		defer sending.Unlock()
		// Cancelled work may have mistaken the signal for a failure of the code, so its messages are dropped.
		if line, err := json.Marshal(message); err == nil && ctx.Err() == nil {
			fmt.Fprintf(out, "\n%s%s\n", marker, line)
		}
	}
	for {
		select {
		case request := <-requests:
			if work := handle(ctx, request, dir); work != nil {
				working.Go(func() { work(send) })
			}
		case <-ctx.Done():
			if err := context.Cause(ctx); err != io.EOF { //nolint:errorlint // only an unwrapped EOF is a normal end
				return err
			}
			return nil
		}
	}
}

type watched struct {
	io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(heartbeatTimeout)
	return w.Reader.Read(p)
}

func readRequests(in *bufio.Reader, dir string, requests chan<- json.RawMessage) error {
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return err
		}
		if len(line) == 1 {
			continue
		}
		var sent envelope
		if err := json.Unmarshal(line, &sent); err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		for _, each := range sent.Files {
			if err := receive(in, dir, each); err != nil {
				return fmt.Errorf("receiving %s: %w", each.Name, err)
			}
		}
		requests <- sent.Request
	}
}

func receive(in io.Reader, dir string, sent sentFile) error {
	name, err := filepath.Localize(sent.Name)
	if err != nil {
		return err
	}
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, in, sent.Size)
	return errors.Join(err, file.Close())
}
