package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/replay"
)

// agreeOnDownloads says how much of a bundle's models and datasets is to be fetched, and raises the
// limit if the user agrees. Otherwise the run says what it lacks, as it does after any error here.
func (s streams) agreeOnDownloads(c *cli.Context, b *bundle.Bundle, options *replay.Options) {
	manager, err := pyenv.New(func(string) {})
	if err != nil || len(b.Hub) == 0 {
		return
	}
	defer manager.Trim(c.Context)
	logins, _ := local.MayUseLogins(b, options.Spec())
	bytes, _ := broker.New(manager).HubFor(logins).Lacking(c.Context, b.Hub)
	amount := humanize.Bytes(bytes)
	if c.IsSet("on") { // the other machine may have none of it
		bytes = 0
		for _, repository := range b.Hub {
			bytes += repository.Bytes()
		}
		amount = "up to " + humanize.Bytes(bytes)
	}
	if bytes == 0 {
		return
	}
	s.say("the bundle needs " + amount + " of models and datasets from the hub")
	if bytes <= fetch.DefaultLimit || options.MaxDownload != 0 {
		return
	}
	if answer, _ := s.ask(fmt.Sprintf("Fetch %s? [y/N] ", amount)); strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
		options.MaxDownload = bytes + fetch.DefaultLimit // another release may want other files too
	}
}
