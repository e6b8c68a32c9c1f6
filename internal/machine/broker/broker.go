// Package broker gives a sandboxed run its only network access. It runs outside the sandbox and listens on
// a port of the run's loopback interface, where it acts as the Hugging Face Hub and as a proxy for the
// hosts that the user has allowed. It only downloads, and forwards nothing of a request except its URL.
package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/internal/machine/hub"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/schemas"
)

// sandboxPort is below the kernel's ephemeral port range, and is not the default port of any framework.
const sandboxPort = 28731

// Broker serves all runs of one process. It is safe for concurrent use.
type Broker struct {
	Hub       *hub.Client
	downloads *downloads
}

// New returns a Broker with the user's Hugging Face settings.
func New(cache fetch.Cache) *Broker {
	store := &fetch.Store{Cache: cache}
	return &Broker{Hub: &hub.Client{Settings: hub.UserSettings(), Store: store}, downloads: &downloads{store: store}}
}

// Request describes what one run is allowed to download.
type Request struct {
	Hub       []schemas.HubRepository
	Downloads []schemas.Download
	// UseCredentials allows access to private and gated repositories with the user's token and cache.
	UseCredentials bool
	// Hosts are the values of --allow-download.
	Hosts []string
	// CodeContains reports whether the code contains a string.
	CodeContains func(text string) bool
	// NamesRepository reports whether the code, or a library that it imports, names a repository.
	NamesRepository func(repository string) bool
	// Limit is the download limit in bytes, or zero for the default.
	Limit    uint64
	Progress func(step string)
}

// Service is the Broker's server for one run.
type Service struct {
	// Variables are the environment variables that point the run's libraries at this server.
	Variables map[string]string
	// Endpoint is the URL of the Hub as the run sees it, or empty.
	Endpoint string

	session *hub.Session
	server  *http.Server

	mutex  sync.Mutex
	report Report
}

// Report describes what happened to a run's downloads.
type Report struct {
	// Refusals has a message for each request that was denied, with any hints.
	Refusals []string
	// Outage is the message of a network or disk error, or empty.
	Outage string
	Notes  []string
	// Withheld is the message for a denied request that the user's token might have allowed, or empty.
	Withheld string
	// Private means that the run could read a repository that is not known to be public.
	Private bool
}

// HubFor returns the Hub client that uses the user's token, or the anonymous client.
func (b *Broker) HubFor(useCredentials bool) *hub.Client {
	if useCredentials {
		return b.Hub
	}
	return b.Hub.Anonymous()
}

// Open downloads the Hub files that the bundle records, and changes the policy so that the run can read them and reach
// the service. home is the run's home folder. The error may be a fetch.Refusal. The caller must close the service.
func (b *Broker) Open(ctx context.Context, request Request, policy *sandbox.Policy, home string) (*Service, error) {
	ctx = fetch.WithProgress(ctx, request.Progress)
	client := b.HubFor(request.UseCredentials)
	recorded, err := client.Prepare(ctx, request.Hub, request.Limit, request.Progress)
	if err != nil {
		return nil, err
	}
	s := &Service{Variables: map[string]string{}}
	open := policy.Network || policy.Mechanism.Name == sandbox.None
	anyPublic := open || slices.Contains(request.Hosts, b.Hub.Host())
	s.session = &hub.Session{
		Client: client, Recorded: recorded, CodeContains: request.CodeContains, Limit: request.Limit, HasNetwork: open, Progress: request.Progress, OnError: s.recordError,
		Allows: func(name string) bool { return anyPublic || request.NamesRepository(name) },
	}
	files, err := s.session.LinkCache(filepath.Join(home, ".cache", "huggingface", "hub"))
	if err != nil {
		return nil, err
	}
	policy.ReadOnly = append(policy.ReadOnly, files...)
	if len(recorded) > 0 { // some code refuses to run without a token
		s.Variables["HF_TOKEN"] = "hf_replay"
	}
	s.server = &http.Server{BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(io.Discard, "", 0)}
	switch {
	case open:
		err = s.serveOnHost()
	case policy.HasPort():
		policy.Port = sandboxPort
		err = s.serveInSandbox(&proxy{downloads: b.downloads, request: request, onError: s.recordError}, filepath.Join(home, ".cache"))
	default:
		s.Variables["HF_HUB_OFFLINE"], s.Variables["TRANSFORMERS_OFFLINE"], s.Variables["HF_DATASETS_OFFLINE"] = "1", "1", "1"
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// serveOnHost serves under a secret path, because other users of the machine can reach the port.
func (s *Service) serveOnHost() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("opening a port to serve Hugging Face files: %w", err)
	}
	secret := "/" + rand.Text()
	s.server.Handler = http.StripPrefix(secret, s.session)
	s.setEndpoint("http://" + listener.Addr().String() + secret)
	go s.server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return nil
}

func (s *Service) serveInSandbox(p *proxy, folder string) error {
	address := fmt.Sprint("http://127.0.0.1:", sandboxPort)
	s.setEndpoint(address)
	s.server.Handler = s.session
	if len(p.request.Hosts) == 0 {
		return nil
	}
	s.server.Handler, p.direct = p, s.session
	return p.start(s.server, address, folder, s.Variables)
}

func (s *Service) setEndpoint(address string) {
	s.Endpoint = address
	s.Variables["HF_ENDPOINT"], s.Variables["HUGGINGFACE_CO_RESOLVE_ENDPOINT"] = address, address
	// A file that the bundle does not record is downloaded completely before its first byte is served, so the timeouts must be long.
	s.Variables["HF_HUB_ETAG_TIMEOUT"], s.Variables["HF_HUB_DOWNLOAD_TIMEOUT"] = "3600", "3600"
	s.Variables["HF_HUB_DISABLE_TELEMETRY"] = "1"
}

// Serve handles requests on the listener for the policy's Port.
func (s *Service) Serve(file *os.File) {
	listener, err := net.FileListener(file)
	_ = file.Close()
	if err != nil {
		s.recordError(err)
		return
	}
	_ = s.server.Serve(listener) // it ends when it is closed
}

func (s *Service) recordError(err error) {
	const maxRefusals = 10
	s.mutex.Lock()
	defer s.mutex.Unlock()
	refusal, refused := errors.AsType[fetch.Refusal](err)
	if errors.As(err, new(hub.Withheld)) {
		s.report.Withheld = string(refusal)
	}
	switch {
	case errors.Is(err, context.Canceled):
	case !refused:
		s.report.Outage = err.Error()
	case !slices.Contains(s.report.Refusals, string(refusal)) && len(s.report.Refusals) < maxRefusals:
		s.report.Refusals = append(s.report.Refusals, string(refusal))
	}
}

// Close stops the service and returns its report. It is safe to call more than once.
func (s *Service) Close() Report {
	_ = s.server.Close()
	notes, private := s.session.Notes(), s.session.MayBePrivate()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.report.Notes, s.report.Private = notes, private
	return s.report
}
