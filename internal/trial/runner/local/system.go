package local

import (
	"encoding/json"
	"runtime"

	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file has what a bundle from Windows or macOS needs.

func hasOtherSpellings(code *trial.Code) bool {
	family := code.Fingerprint.OS.Family
	return family == "windows" || family == "darwin"
}

// system returns the one for the runner to imitate, or nil.
func (w *workspace) system() *schemas.System {
	reporter := w.code.Fingerprint
	if !hasOtherSpellings(w.code) || reporter.OS.Family == runtime.GOOS || runtime.GOOS == "windows" {
		return nil
	}
	return &schemas.System{Family: reporter.OS.Family, Encoding: reporter.Python.Encoding, Root: w.root}
}

// windowsVariables returns those that every Windows has, for a bundle from there.
func (w *workspace) windowsVariables() map[string]string {
	if w.code.Fingerprint.OS.Family != "windows" {
		return nil
	}
	return map[string]string{"USERNAME": "user", "APPDATA": w.place(redact.Home + "/AppData/Roaming"), "LOCALAPPDATA": w.place(redact.Home + "/AppData/Local")}
}

// withRunsSpelling returns code whose captured failure spells paths as a run's will, so that the two can be compared.
func withRunsSpelling(code *trial.Code) (*trial.Code, error) {
	if !hasOtherSpellings(code) {
		return code, nil
	}
	respelled := *code
	respelled.Failure = schemas.Failure{}
	encoded, err := json.Marshal(code.Failure) // a copy that shares nothing
	if err == nil {
		err = json.Unmarshal(encoded, &respelled.Failure)
	}
	redact.Strings(&respelled.Failure, relocate.New(code.Description, false).Respell)
	return &respelled, err
}
