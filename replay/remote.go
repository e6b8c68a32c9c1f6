package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// A whole replay goes to the other machine, since its environment must be built for its Python
// and its cards. There it takes the same way as here, launcher and isolation included.
type job struct {
	// Version is the sender's. The options are not a format that lasts.
	Version string
	Options Options
	// Indexes are the sender's, for a machine whose own settings name none.
	Indexes []string
}

// answer is a message from the other machine. Exactly one field is set.
type answer struct {
	Progress, Error string
	Result          *schemas.Replay
}

const sentBundle = "bundle"

// remote keeps a session's idle connections, so that a bisection logs in once.
type remote struct {
	mutex sync.Mutex
	idle  map[string][]*target.Conn
	// file is the bundle, saved for sending.
	file string
}

func (m *remote) close() {
	for _, conns := range m.idle {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	_ = os.Remove(m.file)
}

// take returns an idle connection, or else the file that a new one must be sent.
func (m *remote) take(address string, b *bundle.Bundle) (*target.Conn, map[string]string, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if conns := m.idle[address]; len(conns) > 0 {
		m.idle[address] = conns[1:]
		return conns[0], map[string]string{}, nil
	}
	if m.file == "" {
		file, err := os.CreateTemp("", "reprobox-send-")
		if err != nil {
			return nil, nil, err
		}
		if err := errors.Join(b.Encode(file), file.Close()); err != nil {
			return nil, nil, errors.Join(err, os.Remove(file.Name()))
		}
		m.file, m.idle = file.Name(), map[string][]*target.Conn{}
	}
	return nil, map[string]string{sentBundle: m.file}, nil
}

func (m *remote) run(ctx context.Context, r *replayer, far *target.Target) (*schemas.Replay, error) {
	sent := job{Version: python.Version(), Options: r.options}
	sent.Options.On, sent.Options.With = "", slices.Clone(r.options.With)
	var err error
	if sent.Options.Trusted, err = r.trusted(); err != nil {
		return nil, err
	}
	uv, _ := r.manager.UV(ctx) // the other machine can fetch its own
	if sources, err := r.manager.Sources(ctx); err == nil {
		sent.Indexes = slices.DeleteFunc(slices.Clone(sources.Indexes), func(index string) bool { return !strings.HasPrefix(index, "http") })
	}
	conn, files, err := m.take(far.Address, r.Bundle)
	if err != nil {
		return nil, err
	}
	for i, text := range sent.Options.With {
		if isWheelFile(text) {
			sent.Options.With[i] = filepath.Base(text)
			files[filepath.Base(text)] = text
		}
	}
	if conn == nil {
		r.options.Progress("waiting for " + far.Address)
		conn, err = far.Dial(ctx, uv, r.options.Progress)
	}
	var last answer
	if err == nil {
		last, err = m.exchange(ctx, conn, far, sent, files)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		last.Result = r.result(schemas.Inconclusive, fmt.Sprintf("There is no result from %s: %v", far.Address, err))
		last.Result.Lost = true
	case last.Result == nil:
		return nil, fmt.Errorf("on %s: %s", far.Address, last.Error)
	}
	last.Result.Machine = far.Address
	return last.Result, nil
}

func (m *remote) exchange(ctx context.Context, conn *target.Conn, far *target.Target, sent job, files map[string]string) (last answer, err error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for err = conn.Send(sent, files); err == nil && last.Result == nil && last.Error == ""; {
		if err = conn.Receive(&last); last.Progress != "" {
			sent.Options.Progress(last.Progress + " on " + far.Address)
			last.Progress = ""
		}
	}
	if err == nil && !far.Batch {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.idle[far.Address] = append(m.idle[far.Address], conn)
		return last, nil
	}
	// A job that was cancelled as it ran may have taken the signal for the program's failure.
	if ended := conn.Close(); err == nil && ended != nil && last.Result != nil && last.Result.Failure != nil && last.Result.Failure.Kind == schemas.Death {
		err = fmt.Errorf("the job was cancelled: %w", ended)
	}
	return last, err
}

// Serve is the other machine's side of Options.On. It answers on out the requests that come on in.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var session *Session
	defer func() {
		if session != nil {
			session.Close()
			_ = session.bundle.Close()
		}
	}()
	run := func(ctx context.Context, request json.RawMessage, dir string, progress func(string)) (*schemas.Replay, error) {
		var sent job
		if err := json.Unmarshal(request, &sent); err != nil || sent.Version != python.Version() {
			return nil, fmt.Errorf("its reprobox is %s and yours is %s; install the same there", python.Version(), sent.Version)
		}
		if session == nil {
			b, err := bundle.Open(filepath.Join(dir, sentBundle))
			if err != nil {
				return nil, err
			}
			session, err = NewSession(b)
			if session.manager.Fallback = sent.Indexes; err != nil {
				return nil, err
			}
		}
		for i, text := range sent.Options.With {
			if isWheelFile(text) {
				sent.Options.With[i] = filepath.Join(dir, text)
			}
		}
		sent.Options.Progress = progress
		return session.Run(ctx, sent.Options)
	}
	return target.Serve(ctx, in, out, func(ctx context.Context, request json.RawMessage, dir string, say func(any)) {
		result, err := run(ctx, request, dir, func(step string) { say(answer{Progress: step}) })
		if err != nil {
			say(answer{Error: err.Error()})
			return
		}
		// Only this side knows its own user and host, and the result may go into a receipt.
		mask(result, redact.Here())
		say(answer{Result: result})
	})
}
