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

func isFromWindowsOrMac(code *trial.Code) bool {
	family := code.Fingerprint.OS.Family
	return family == "windows" || family == "darwin"
}

// system returns the operating system for the runner to imitate, or nil.
func (w *workspace) system() *schemas.System {
	reporter := w.code.Fingerprint
	if !isFromWindowsOrMac(w.code) || reporter.OS.Family == runtime.GOOS || runtime.GOOS == "windows" {
		return nil
	}
	return &schemas.System{Family: reporter.OS.Family, Encoding: reporter.Python.Encoding, Root: w.root}
}

// windowsVariables returns the environment variables that Windows always sets, for a bundle from Windows.
func (w *workspace) windowsVariables() map[string]string {
	if w.code.Fingerprint.OS.Family != "windows" {
		return nil
	}
	return map[string]string{"USERNAME": "user", "APPDATA": w.place(redact.Home + "/AppData/Roaming"), "LOCALAPPDATA": w.place(redact.Home + "/AppData/Local")}
}

// withNormalizedPaths returns code whose captured failure has its paths in the same form as a run's, so that the two can be compared.
func withNormalizedPaths(code *trial.Code) (*trial.Code, error) {
	if !isFromWindowsOrMac(code) {
		return code, nil
	}
	normalized := *code
	normalized.Failure = schemas.Failure{}
	encoded, err := json.Marshal(code.Failure) // a deep copy
	if err == nil {
		err = json.Unmarshal(encoded, &normalized.Failure)
	}
	redact.Strings(&normalized.Failure, relocate.New(code.Description, false).NormalizePaths)
	return &normalized, err
}
