package local

import (
	"context"
	"errors"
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

// openBroker changes a place so that its run reaches a broker. It returns nil for a run that has no
// use for one, and for one that cannot have what is on record, which it tells the observation.
func (e executor) openBroker(ctx context.Context, space *workspace, in *builder.Installation, place *launch.Place, seen *trial.Observation) (*broker.Service, error) {
	installed := func(name string) bool { return in.Packages[name].Version != "" }
	limits := in.Spec.Limits
	mayAskHub := e.project == nil && slices.ContainsFunc(frameworks.HubClients, installed) // a project has the user's own cache
	if len(e.code.Hub)+len(limits.AllowDownload) == 0 && !mayAskHub {
		return nil, nil
	}
	// The run may change its files, so they are read before it starts.
	spelled := &spelling{code: e.code, in: in, text: strings.Join(space.sources(), "\n")}
	request := broker.Request{
		Hub: e.code.Hub, Downloads: e.code.Downloads, Hosts: limits.AllowDownload, Limit: limits.MaxDownload, Say: e.progress.Say,
		Spells: spelled.inCode, Names: spelled.names, Logins: e.logins,
	}
	service, err := e.broker.Open(ctx, request, place.Sandbox, space.home)
	if refusal, refused := errors.AsType[fetch.Refusal](err); refused {
		seen.NoData = string(refusal)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// What the replayer has set with --env stands.
	place.Env = envvars.List(envvars.Map(slices.Concat(place.Env, envvars.List(service.Variables), in.Spec.Variables.Set)))
	space.endpoint = service.Endpoint
	return service, nil
}

// withoutShadows leaves out the synthetic files that would keep a library from a download which is allowed.
func withoutShadows(code *trial.Code, limits trial.Limits) *trial.Code {
	lesser := *code
	for _, download := range code.Downloads {
		address, err := url.Parse(download.URL)
		if err == nil && download.StandIn != "" && (limits.AllowNetwork || slices.Contains(limits.AllowDownload, address.Host)) {
			lesser.StandIns = slices.DeleteFunc(slices.Clone(lesser.StandIns), func(standIn schemas.StandIn) bool { return standIn.Name == download.StandIn })
		}
	}
	return &lesser
}
