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

// confirmDownloads prints the size of the models and datasets that a bundle needs, and raises the download limit if the user agrees.
// It ignores errors and a refusal, because the run itself reports whatever it could not download.
func (s streams) confirmDownloads(c *cli.Context, b *bundle.Bundle, options *replay.Options) {
	manager, err := pyenv.New(func(string) {})
	if err != nil || len(b.Hub) == 0 {
		return
	}
	defer manager.Trim(c.Context)
	logins, _ := local.MayUseCredentials(b, options.Spec())
	bytes, _ := broker.New(manager).HubFor(logins).MissingBytes(c.Context, b.Hub)
	amount := humanize.Bytes(bytes)
	if c.IsSet("on") { // the remote machine may have nothing cached
		bytes = 0
		for _, repository := range b.Hub {
			bytes += repository.Bytes()
		}
		amount = "up to " + humanize.Bytes(bytes)
	}
	if bytes == 0 {
		return
	}
	s.say("the bundle needs " + amount + " of models and datasets from the Hugging Face Hub")
	if bytes <= fetch.DefaultLimit || options.MaxDownload != 0 {
		return
	}
	if answer, _ := s.ask(fmt.Sprintf("Download %s? [y/N] ", amount)); strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
		options.MaxDownload = bytes + fetch.DefaultLimit // other releases may need more files
	}
}
