// Package withhold removes a run's text from a result that will be posted or recorded, if the run had private inputs.
//
// Replayed code can put anything that it has read into a message, a hint, a file name, a measurement or a version string. Masking
// is therefore not enough. The result is rebuilt from the fields that the code cannot write, and any field that is not named here
// is left out. A result with no private inputs is returned unchanged.
package withhold

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// leftOut fills the fields in which a report needs some text.
const leftOut = "(left out)"

func why(inputs []string) string {
	return "The run's text is left out, because it could quote private data: the code ran with " + strings.Join(inputs, ", ") + "."
}

// Receipt returns a receipt that is safe to publish. The runs of a matrix quote each other, so if one is private, all are.
func Receipt(receipt schemas.Receipt) schemas.Receipt {
	var inputs []string
	for _, run := range receipt.Runs {
		inputs = schemas.JoinInputs(inputs, run.PrivateInputs...)
	}
	if inputs != nil {
		receipt.Runs = each(receipt.Runs, func(run schemas.Replay) schemas.Replay { return replay(run, inputs) })
		if receipt.Summary != "" {
			receipt.Summary = why(inputs)
		}
	}
	receipt.Bisection = bisection(receipt.Bisection)
	return receipt
}

// Triage returns a triage that is safe to publish. Its three answers are left empty, and the caller derives them again.
func Triage(t schemas.Triage) schemas.Triage {
	public := schemas.Triage{Bisection: bisection(t.Bisection), Unfinished: t.Unfinished, PrivateInputs: t.PrivateInputs, Digest: t.Digest}
	public.Text = text(t.Text)
	public.Newest = each(t.Newest, func(n schemas.Newest) schemas.Newest { return newest(n, t.PrivateInputs) })
	var inputs []string
	if t.Replay != nil {
		public.Replay, inputs = t.Replay, t.Replay.PrivateInputs
	}
	if t.Bisection != nil {
		inputs = schemas.JoinInputs(inputs, t.Bisection.PrivateInputs...)
	}
	public.Shrinking, public.Notes = t.Shrinking, t.Notes
	if inputs != nil { // the code also decides which of its statements a shrunk bundle keeps
		public.Shrinking, public.Notes = nil, []string{why(inputs)}
	}
	if t.Replay != nil && t.Replay.PrivateInputs != nil {
		public.Replay = new(replay(*t.Replay, t.Replay.PrivateInputs))
	}
	return public
}

// text keeps only the answer. The code controls which of its statements fail, and so also which repairs are listed.
func text(t *schemas.Text) *schemas.Text {
	if t == nil || t.PrivateInputs == nil {
		return t
	}
	return &schemas.Text{
		Reproduces: schemas.Answer{Answer: t.Reproduces.Answer, Reason: why(t.PrivateInputs)},
		IsUnnamed:  t.IsUnnamed, Read: []string{}, Repaired: []string{}, Assumed: []string{}, PrivateInputs: t.PrivateInputs,
	}
}

func newest(n schemas.Newest, inputs []string) schemas.Newest {
	if n.Fix = bisection(n.Fix); !n.Private {
		return n
	}
	return schemas.Newest{
		Package: n.Package, Version: n.Version, Commit: n.Commit, Beside: n.Beside, IsBetween: n.IsBetween, Verdict: n.Verdict, Reason: why(inputs),
		Reworded: n.Reworded, GotPast: n.GotPast, StillBroken: n.StillBroken, Like: n.Like, Fix: n.Fix, Private: true,
	}
}

func replay(run schemas.Replay, inputs []string) schemas.Replay {
	return schemas.Replay{
		Verdict: run.Verdict, Reason: why(inputs), Match: run.Match, Reworded: run.Reworded, Measure: measure(run.Measure),
		GotPast: run.GotPast, StoppedEarly: run.StoppedEarly, StillBroken: run.StillBroken, NotReached: run.NotReached, Uncounted: run.Uncounted,
		Differences: each(run.Differences, difference), Isolation: run.Isolation, Digest: run.Digest, Machine: run.Machine, Device: run.Device,
		With: run.With, Lost: run.Lost, Packages: run.Packages, Fingerprint: fingerprint(run.Fingerprint), PrivateInputs: inputs,
	}
}

// difference drops the values of environment variables, and the versions that the run's own process reports.
func difference(d schemas.Difference) schemas.Difference {
	if d.Kind != "package" && d.Kind != "hardware" && d.Name != "Python" {
		d.Here = leftOut
	}
	return d
}

// fingerprint keeps what was probed outside the run. The run's process reports its own libraries and frameworks.
func fingerprint(f *schemas.Fingerprint) *schemas.Fingerprint {
	if f == nil {
		return nil
	}
	return &schemas.Fingerprint{
		OS: schemas.OS{Family: f.OS.Family, Arch: f.OS.Arch, Name: f.OS.Name, Kernel: f.OS.Kernel, WSL: f.OS.WSL}, CPU: f.CPU, MemoryBytes: f.MemoryBytes,
		Python: schemas.Python{Version: f.Python.Version}, Devices: f.Devices, Driver: f.Driver, Tools: f.Tools, Container: f.Container, Probes: []schemas.Probe{},
	}
}

func measure(m *schemas.Measure) *schemas.Measure {
	if m == nil {
		return nil
	}
	return &schemas.Measure{Kind: m.Kind, Summary: leftOut}
}

func each[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}
