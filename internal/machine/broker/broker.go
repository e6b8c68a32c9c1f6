// Package broker is a run's one way out. It answers from outside the isolation, on a port of the
// run's loopback: as a hub, and as a proxy for the hosts that the user has allowed. It only reads,
// and passes on nothing of a request but its address.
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

// ownPort is below those that the kernel hands out, and no framework's default.
const ownPort = 28731

// Broker serves all runs of one process. It is safe for concurrent use.
type Broker struct {
	Hub       *hub.Client
	downloads *downloads
}

// New returns a Broker with the user's settings for the hub.
func New(cache fetch.Cache) *Broker {
	store := &fetch.Store{Cache: cache}
	return &Broker{Hub: &hub.Client{Settings: hub.Here(), Store: store}, downloads: &downloads{store: store}}
}

// Request says what one run may have.
type Request struct {
	Hub       []schemas.HubRepository
	Downloads []schemas.Download
	// Logins lets the user's token and cache open private and gated repositories.
	Logins bool
	// Hosts are those of --allow-download.
	Hosts []string
	// Spells reports whether the code has a text in it, and Names whether it names a repository.
	Spells, Names func(text string) bool
	// Limit is as fetch.Store.Afford takes it.
	Limit uint64
	Say   func(step string)
}

// Service is a Broker at work for one run.
type Service struct {
	// Variables lead the run's libraries here.
	Variables map[string]string
	// Endpoint is the hub's address in the run, or empty.
	Endpoint string

	visit  *hub.Visit
	server *http.Server

	mutex  sync.Mutex
	report Report
}

// Report is what a run got, and did not get.
type Report struct {
	// Refusals are sentences, each with a next step.
	Refusals []string
	// Outage is an error of the network or the disk, or empty.
	Outage string
	Notes  []string
	// Withheld is the refusal of something that the user's token might have opened, or empty.
	Withheld string
	// Private means that the run could read a repository that is not known to be public.
	Private bool
}

// HubFor returns the client with the user's token, or the one without.
func (b *Broker) HubFor(logins bool) *hub.Client {
	if logins {
		return b.Hub
	}
	return b.Hub.Anonymous()
}

// Open fetches what is on record, and changes a policy so that its run can reach that. home is the
// run's home folder. An error may be a fetch.Refusal. The caller closes the service.
func (b *Broker) Open(ctx context.Context, request Request, policy *sandbox.Policy, home string) (*Service, error) {
	ctx = fetch.Reporting(ctx, request.Say)
	client := b.HubFor(request.Logins)
	recorded, err := client.Prepare(ctx, request.Hub, request.Limit, request.Say)
	if err != nil {
		return nil, err
	}
	s := &Service{Variables: map[string]string{}}
	open := policy.Network || policy.Mechanism.Name == sandbox.None
	anyPublic := open || slices.Contains(request.Hosts, b.Hub.Host())
	s.visit = &hub.Visit{
		Client: client, Recorded: recorded, Spells: request.Spells, Limit: request.Limit, Open: open, Say: request.Say, Trouble: s.trouble,
		Admits: func(name string) bool { return anyPublic || request.Names(name) },
	}
	files, err := s.visit.Furnish(filepath.Join(home, ".cache", "huggingface", "hub"))
	if err != nil {
		return nil, err
	}
	policy.ReadOnly = append(policy.ReadOnly, files...)
	if len(recorded) > 0 { // code may insist on a token
		s.Variables["HF_TOKEN"] = "hf_replay"
	}
	s.server = &http.Server{BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(io.Discard, "", 0)}
	switch {
	case open:
		err = s.onMachinesLoopback()
	case policy.HasPort():
		policy.Port = ownPort
		err = s.onOwnLoopback(&proxy{downloads: b.downloads, request: request, trouble: s.trouble}, filepath.Join(home, ".cache"))
	default:
		s.Variables["HF_HUB_OFFLINE"], s.Variables["TRANSFORMERS_OFFLINE"], s.Variables["HF_DATASETS_OFFLINE"] = "1", "1", "1"
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// onMachinesLoopback serves under a secret path, since the machine's other users can reach the port.
func (s *Service) onMachinesLoopback() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("opening a port for the hub's files: %w", err)
	}
	secret := "/" + rand.Text()
	s.server.Handler = http.StripPrefix(secret, s.visit)
	s.setEndpoint("http://" + listener.Addr().String() + secret)
	go s.server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return nil
}

func (s *Service) onOwnLoopback(p *proxy, folder string) error {
	address := fmt.Sprint("http://127.0.0.1:", ownPort)
	s.setEndpoint(address)
	s.server.Handler = s.visit
	if len(p.request.Hosts) == 0 {
		return nil
	}
	s.server.Handler, p.otherwise = p, s.visit
	return p.start(s.server, address, folder, s.Variables)
}

func (s *Service) setEndpoint(address string) {
	s.Endpoint = address
	s.Variables["HF_ENDPOINT"], s.Variables["HUGGINGFACE_CO_RESOLVE_ENDPOINT"] = address, address
	// A file that the reporter did not use is fetched whole before its first byte is served.
	s.Variables["HF_HUB_ETAG_TIMEOUT"], s.Variables["HF_HUB_DOWNLOAD_TIMEOUT"] = "3600", "3600"
	s.Variables["HF_HUB_DISABLE_TELEMETRY"] = "1"
}

// Serve answers on the listener of a policy's Port.
func (s *Service) Serve(file *os.File) {
	listener, err := net.FileListener(file)
	_ = file.Close()
	if err != nil {
		s.trouble(err)
		return
	}
	_ = s.server.Serve(listener) // it ends when it is closed
}

func (s *Service) trouble(err error) {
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

// Close ends the service, and may be called again.
func (s *Service) Close() Report {
	_ = s.server.Close()
	notes, private := s.visit.Notes(), s.visit.MayBePrivate()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.report.Notes, s.report.Private = notes, private
	return s.report
}
