package remote

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/trial"
)

// connection carries messages to and from Serve. target.Conn is the real one.
type connection interface {
	Send(request any, files map[string]string) error
	Receive(message any) error
	Close() error
}

// link multiplexes any number of requests over one connection.
type link struct {
	conn    connection
	address string

	// sending keeps a request from overtaking the one that carries its files.
	sending sync.Mutex
	// bundleFile is the bundle's path, until it has been sent. wheels maps each wheel that was sent to its remote name.
	bundleFile string
	wheels     map[wheelFile]string

	mutex  sync.Mutex
	lastID int
	open   map[int]*call

	// ended is closed when the connection is lost, and cause then says how.
	ended chan struct{}
	cause error
}

// wheelFile distinguishes a wheel from a rebuild with the same name.
type wheelFile struct {
	path          string
	size, changed int64
}

// call is a request that waits for its last answer.
type call struct {
	progress trial.Progress
	last     chan answer
}

func newLink(conn connection, address, bundleFile string) *link {
	l := &link{conn: conn, address: address, bundleFile: bundleFile, wheels: map[wheelFile]string{}, open: map[int]*call{}, ended: make(chan struct{})}
	go func() {
		l.cause = l.listen()
		_ = conn.Close()
		close(l.ended)
	}()
	return l
}

func (l *link) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// listen hands each answer to its call, until the connection is lost.
func (l *link) listen() error {
	for {
		var reply answer
		if err := l.conn.Receive(&reply); err != nil {
			return err
		}
		l.deliver(reply)
	}
}

func (l *link) deliver(reply answer) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for id, waiting := range l.open {
		// A different version of reprobox rejects a request without giving its ID.
		if reply.ID != id && reply.ID != 0 {
			continue
		}
		if reply.Progress != "" {
			waiting.progress.Report(reply.Progress + " on " + l.address)
			continue
		}
		if reply.Output != nil {
			if waiting.progress.Output != nil {
				waiting.progress.Output(*reply.Output)
			}
			continue
		}
		waiting.last <- reply
		delete(l.open, id)
	}
}

// exchange sends a request and waits for its last answer. Cancelling ends that request alone.
func (l *link) exchange(ctx context.Context, sent request, progress trial.Progress) (answer, error) {
	sent.Output = progress.Output != nil
	waiting := &call{progress: progress, last: make(chan answer, 1)}
	sent.ID = l.register(waiting)
	defer l.forget(sent.ID)

	// Sending a large bundle takes long, and must not delay a cancellation.
	sendErr := make(chan error, 1)
	go func() { sendErr <- l.send(sent) }()
	select {
	case err := <-sendErr:
		if err != nil {
			return answer{}, err
		}
	case <-ctx.Done():
		go func() {
			<-sendErr
			l.cancel(sent.ID)
		}()
		return answer{}, ctx.Err()
	}

	select {
	case last := <-waiting.last:
		return last, nil
	case <-ctx.Done():
		go l.cancel(sent.ID)
		return answer{}, ctx.Err()
	case <-l.ended:
		if len(waiting.last) > 0 { // it came just before the end
			return <-waiting.last, nil
		}
		return answer{}, l.cause
	}
}

func (l *link) register(waiting *call) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lastID++
	l.open[l.lastID] = waiting
	return l.lastID
}

func (l *link) forget(id int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.open, id)
}

func (l *link) cancel(id int) {
	_ = l.conn.Send(request{Version: version, ID: id, Ask: askCancel}, nil) // a lost connection ends the work too
}

// send sends a request, with the files that the remote machine does not have yet.
func (l *link) send(sent request) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	files := map[string]string{}
	if l.bundleFile != "" {
		files[sentBundle], l.bundleFile = l.bundleFile, ""
	}
	with := slices.Clone(sent.Spec.Environment.With)
	for i, change := range with {
		path := change.Wheel
		if path == "" {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return l.abort(err)
		}
		wheel := wheelFile{path, info.Size(), info.ModTime().UnixNano()}
		if l.wheels[wheel] == "" {
			// Two builds may have one name, so each gets a folder.
			l.wheels[wheel] = fmt.Sprintf("%d/%s", len(l.wheels), filepath.Base(path))
			files[l.wheels[wheel]] = path
		}
		with[i].Wheel = l.wheels[wheel]
	}
	sent.Spec.Environment.With = with
	if err := l.conn.Send(sent, files); err != nil {
		return l.abort(err)
	}
	return nil
}

// abort closes the connection, because files that are marked as sent may not have arrived.
func (l *link) abort(err error) error {
	_ = l.conn.Close()
	return err
}
