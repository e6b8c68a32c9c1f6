package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
)

// Serve is the other machine's side. It answers on out the requests that come on in.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return err
	}
	defer manager.Trim(context.WithoutCancel(ctx))
	var b *bundle.Bundle
	s := &server{start: func(bundleFile string, senders sources) (trial.Runner, error) {
		if b, err = bundle.Open(bundleFile); err != nil {
			return nil, err
		}
		if err := trust(senders.Certificates, filepath.Dir(bundleFile)); err != nil {
			return nil, err
		}
		here := local.New(b, manager)
		manager.Fallback = senders.Fallback
		if settings := &here.Broker.Hub.Settings; settings.Endpoint == "" && senders.Hub != "" {
			settings.Endpoint, settings.Token = senders.Hub, "" // this machine's token is for another hub
		}
		return here, nil
	}}
	served := target.Serve(ctx, in, out, s.handle)
	if b != nil {
		_ = b.Close()
	}
	return served
}

// trust has this process and its children trust some certificates, unless they are told of others.
func trust(certificates []byte, folder string) error {
	if len(certificates) == 0 || os.Getenv("SSL_CERT_FILE") != "" {
		return nil
	}
	file := filepath.Join(folder, "certificates.pem")
	return errors.Join(os.WriteFile(file, certificates, 0o600), os.Setenv("SSL_CERT_FILE", file))
}

// server answers one connection's requests.
type server struct {
	// start makes the runner, once the first request has brought the bundle.
	start  func(bundleFile string, senders sources) (trial.Runner, error)
	runner trial.Runner
	// cancels maps the ID of each request at work to the function that ends it.
	cancels sync.Map
}

// handle is a target.Handler.
func (s *server) handle(ctx context.Context, message json.RawMessage, dir string) func(say func(any)) {
	sent, err := s.accept(message, dir)
	if err != nil {
		return func(say func(any)) { say(answer{ID: sent.ID, Error: err.Error()}) }
	}
	if sent.Ask == askCancel {
		if cancel, working := s.cancels.Load(sent.ID); working {
			cancel.(context.CancelFunc)()
		}
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	s.cancels.Store(sent.ID, cancel)
	return func(say func(any)) {
		defer s.cancels.Delete(sent.ID)
		defer cancel()
		progress := trial.Progress{Step: func(step string) { say(answer{ID: sent.ID, Progress: step}) }}
		if sent.Output {
			progress.Output = func(line string) { say(answer{ID: sent.ID, Output: &line}) }
		}
		say(s.answer(ctx, sent, progress))
	}
}

// accept reads a request, and points it at its files in dir.
func (s *server) accept(message json.RawMessage, dir string) (request, error) {
	var sent request
	if err := json.Unmarshal(message, &sent); err != nil || sent.Version != version {
		return sent, fmt.Errorf("its reprobox is %s and yours is %s; install the same there", version, sent.Version)
	}
	for i, change := range sent.Spec.Environment.With {
		if change.Wheel != "" {
			sent.Spec.Environment.With[i].Wheel = filepath.Join(dir, change.Wheel)
		}
	}
	if s.runner != nil {
		return sent, nil
	}
	var err error
	s.runner, err = s.start(filepath.Join(dir, sentBundle), sent.Sources)
	return sent, err
}

func (s *server) answer(ctx context.Context, sent request, progress trial.Progress) answer {
	last := answer{ID: sent.ID}
	var err error
	switch sent.Ask {
	case askRun:
		last.Result, err = s.runner.Run(ctx, sent.Spec, progress)
	case askPrepare:
		err = s.runner.Prepare(ctx, sent.Spec)
	case askMachine:
		last.Machine, err = s.runner.Machine(ctx, sent.Spec)
	default:
		err = fmt.Errorf("there is no request %q", sent.Ask)
	}
	if err != nil {
		last.Error = err.Error()
		last.Unbuildable, _ = errors.AsType[*trial.UnbuildableError](err)
	}
	if last.Result != nil {
		// Only this side knows its own user and host, and the result may go into a receipt.
		runner.Mask(last.Result, redact.Here())
		last.Reading, last.Installed = last.Result.Reading, last.Result.Installed
		last.Suggestions, last.Repairs = last.Result.Suggestions, last.Result.Repairs
	}
	return last
}
