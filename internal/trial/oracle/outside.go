package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the failures that come of what a run could not have from outside.

// AllowDownloads spells the flags that would fetch those of the reporter's downloads that a spec does without, or returns "".
func AllowDownloads(spec trial.Spec, code *trial.Code) string {
	var flags []string
	for _, host := range code.DownloadHosts() {
		if !spec.Limits.AllowNetwork && !slices.Contains(spec.Limits.AllowDownload, host) {
			flags = append(flags, "--allow-download "+host)
		}
	}
	return strings.Join(flags, " ")
}

// needsNetwork words a failure that the closed network has brought about.
func needsNetwork(spec trial.Spec, code *trial.Code, seen *trial.Observation, cell int, what string) string {
	switch flags := AllowDownloads(spec, code); {
	case len(seen.Refusals) > 0:
		return seen.Refusals[0]
	case seen.NoLoopback:
		return fmt.Sprintf("Cell %d needs the network: %s. %s", cell, what, NoLoopback)
	case flags != "":
		return fmt.Sprintf("Cell %d needs a download. If you trust its host, fetch it with %s. Without it: %s", cell, flags, what)
	}
	return fmt.Sprintf("Cell %d needs the network, which --allow-network opens: %s", cell, what)
}

// deprivation says why a failure that is not the captured one may be for want of something from outside. It returns "" if nothing was wanting.
func deprivation(spec trial.Spec, code *trial.Code, seen *trial.Observation, got *schemas.Failure) string {
	for _, note := range seen.Processes[0].Notes {
		name, _, _ := strings.Cut(note.Text, " ")
		if note.Kind != schemas.NoteLost || got.Type != "NameError" && got.Type != "UnboundLocalError" || !strings.Contains(got.Message, "'"+name+"'") {
			continue
		}
		if len(seen.Refusals) > 0 || noNetwork.MatchString(note.Text) || AllowDownloads(spec, code) != "" {
			return needsNetwork(spec, code, seen, note.Cell, note.Text)
		}
		return fmt.Sprintf("In cell %d, %s. Cell %d needs it.", note.Cell, note.Text, got.Cell)
	}
	if len(seen.Refusals) > 0 {
		return seen.Refusals[0]
	}
	if hosted := frameworks.HostedOf(code.Description); hosted != nil {
		if at := slices.IndexFunc(hosted.Modules, func(module string) bool { return strings.Contains(got.Message, "'"+module) }); at >= 0 {
			return fmt.Sprintf("Cell %d needs a part of %s that works only on its platform: %s", got.Cell, hosted.Modules[at], Headline(got))
		}
	}
	return ""
}

// SecretAdvice says how to give values to those of a run's stand-ins that are Colab's or Kaggle's secrets. It returns "" for none.
func SecretAdvice(standIns []string) string {
	var flags []string
	for _, standIn := range standIns {
		if name, is := strings.CutPrefix(standIn, "the secret "); is {
			flags = append(flags, "--env "+name+"=VALUE")
		}
	}
	if flags == nil {
		return ""
	}
	return "A secret is a placeholder unless you give " + strings.Join(flags, " ") + "."
}
