package local

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file gives a run its models, datasets and downloads.

// openBroker changes place so that its run can reach a broker. It returns nil if the run needs none. It also returns nil
// if a recorded model or download is refused, and then says so in seen.NotStarted.
func (e executor) openBroker(ctx context.Context, space *workspace, in *builder.Installation, place *launch.Place, seen *trial.Observation) (*broker.Service, error) {
	installed := func(name string) bool { return in.Packages[name].Version != "" }
	limits := in.Spec.Limits
	mayAskHub := e.project == nil && slices.ContainsFunc(frameworks.HubClients, installed) // a project has the user's own cache
	if len(e.code.Hub)+len(limits.AllowDownload) == 0 && !mayAskHub {
		return nil, nil
	}
	// The run may change its files, so they are read before it starts.
	known := &knownNames{code: e.code, in: in, text: strings.Join(space.sources(), "\n")}
	request := broker.Request{
		Hub: e.code.Hub, Downloads: e.code.Downloads, Hosts: limits.AllowDownload, Limit: limits.MaxDownload, Progress: e.progress.Report,
		CodeContains: known.inCode, NamesRepository: known.names, UseCredentials: e.mayUseCredentials,
	}
	service, err := e.broker.Open(ctx, request, place.Sandbox, space.home)
	if fetch.IsRefusal(err) {
		seen.NotStarted = trial.ExplainError(err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Values from --env take priority.
	place.Env = envvars.List(envvars.Map(slices.Concat(place.Env, envvars.List(service.Variables), in.Spec.Variables.Set)))
	space.endpoint = service.Endpoint
	return service, nil
}

// withoutSyntheticDownloads leaves out the synthetic files that would stop a library from making an allowed download.
func withoutSyntheticDownloads(code *trial.Code, limits trial.Limits) *trial.Code {
	reduced := *code
	for _, download := range code.Downloads {
		address, err := url.Parse(download.URL)
		if err == nil && download.StandIn != "" && (limits.AllowNetwork || slices.Contains(limits.AllowDownload, address.Host)) {
			reduced.StandIns = slices.DeleteFunc(slices.Clone(reduced.StandIns), func(standIn schemas.StandIn) bool { return standIn.Name == download.StandIn })
		}
	}
	return &reduced
}
