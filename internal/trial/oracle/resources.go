package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file explains failures caused by an external resource that the run could not get.

// AllowDownloads returns the flags that would allow the reporter's downloads that a spec does not allow yet, or "".
func AllowDownloads(spec trial.Spec, code *trial.Code) string {
	var flags []string
	for _, host := range code.DownloadHosts() {
		if !spec.Limits.AllowNetwork && !slices.Contains(spec.Limits.AllowDownload, host) {
			flags = append(flags, "--allow-download "+host)
		}
	}
	return strings.Join(flags, " ")
}

// needsNetwork explains a failure caused by the blocked network. what describes the failure.
func needsNetwork(spec trial.Spec, code *trial.Code, seen *trial.Observation, cell int, what string) *trial.Explanation {
	switch flags := AllowDownloads(spec, code); {
	case len(seen.Refusals) > 0:
		return trial.ExplainText(seen.Refusals[0])
	case seen.NoLoopback:
		return NoLoopback(fmt.Sprintf("Cell %d needs the network: %s.", cell, what))
	case flags != "":
		return trial.Explain("Cell %d needs a download that was not allowed: %s", cell, what).
			WithHint("if you trust the host, pass %s", flags)
	}
	return trial.Explain("Cell %d needs the network, which the sandbox blocks: %s", cell, what).
		WithHint("pass --allow-network to give the code network access")
}

// missingResource explains how a missing external resource may have caused a failure that is not the captured one, or returns nil.
func missingResource(spec trial.Spec, code *trial.Code, seen *trial.Observation, got *schemas.Failure) *trial.Explanation {
	for _, note := range seen.Processes[0].Notes {
		name, _, _ := strings.Cut(note.Text, " ")
		if note.Kind != schemas.NoteLost || got.Type != "NameError" && got.Type != "UnboundLocalError" || !strings.Contains(got.Message, "'"+name+"'") {
			continue
		}
		if len(seen.Refusals) > 0 || noNetwork.MatchString(note.Text) || AllowDownloads(spec, code) != "" {
			return needsNetwork(spec, code, seen, note.Cell, note.Text)
		}
		return trial.Explain("In cell %d, %s. Cell %d needs that variable.", note.Cell, note.Text, got.Cell)
	}
	if len(seen.Refusals) > 0 {
		return trial.ExplainText(seen.Refusals[0])
	}
	if hosted := frameworks.HostedOf(code.Description); hosted != nil {
		if at := slices.IndexFunc(hosted.Modules, func(module string) bool { return strings.Contains(got.Message, "'"+module) }); at >= 0 {
			return trial.Explain("Cell %d needs a part of %s that works only on the hosted platform: %s", got.Cell, hosted.Modules[at], Headline(got))
		}
	}
	return nil
}

// SecretAdvice returns a sentence on how to set the Colab or Kaggle secrets among a run's synthetic inputs, or "" if there are none.
func SecretAdvice(standIns []string) string {
	if flags := secretFlags(standIns); flags != "" {
		return "Each secret is a placeholder unless you pass " + flags + "."
	}
	return ""
}

func secretFlags(standIns []string) string {
	var flags []string
	for _, standIn := range standIns {
		if name, is := strings.CutPrefix(standIn, "the secret "); is {
			flags = append(flags, "--env "+name+"=VALUE")
		}
	}
	return strings.Join(flags, " ")
}
