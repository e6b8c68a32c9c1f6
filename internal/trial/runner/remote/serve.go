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
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
)

// Serve is the remote end. It reads requests from in, and writes the answers to out.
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
			settings.Endpoint, settings.Token = senders.Hub, "" // this machine's token is for a different endpoint
		}
		return here, nil
	}}
	served := target.Serve(ctx, in, out, s.handle)
	if b != nil {
		_ = b.Close()
	}
	return served
}

// trust makes this process and its children trust some certificates, unless SSL_CERT_FILE is already set.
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
	// cancels maps the ID of each running request to the function that cancels it.
	cancels sync.Map
}

// handle is a target.Handler.
func (s *server) handle(ctx context.Context, message json.RawMessage, dir string) func(reply func(any)) {
	sent, err := s.accept(message, dir)
	if err != nil {
		return func(reply func(any)) { reply(answer{ID: sent.ID, Error: err.Error()}) }
	}
	if sent.Ask == askCancel {
		if cancel, working := s.cancels.Load(sent.ID); working {
			cancel.(context.CancelFunc)()
		}
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	s.cancels.Store(sent.ID, cancel)
	return func(reply func(any)) {
		defer s.cancels.Delete(sent.ID)
		defer cancel()
		progress := trial.Progress{Step: func(step string) { reply(answer{ID: sent.ID, Progress: step}) }}
		if sent.Output {
			progress.Output = func(line string) { reply(answer{ID: sent.ID, Output: &line}) }
		}
		reply(s.answer(ctx, sent, progress))
	}
}

// accept reads a request, and points it at its files in dir.
func (s *server) accept(message json.RawMessage, dir string) (request, error) {
	var sent request
	if err := json.Unmarshal(message, &sent); err != nil || sent.Version != version {
		return sent, hint.Add(fmt.Errorf("the remote reprobox is %s, but yours is %s", version, sent.Version), "install the same version on both machines")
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
