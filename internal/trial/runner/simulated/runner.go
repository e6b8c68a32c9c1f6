package simulated

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// Run builds, runs and judges a spec.
func (w *World) Run(ctx context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	code := cmp.Or(spec.Code, trial.CodeOf(&w.Bundle))
	run, err := runner.Stages{Digest: w.Bundle.Digest, Code: code, Builder: w.builder(code, spec), Execute: w.execute}.Run(ctx, w.built(spec))
	if err != nil {
		return nil, err
	}
	run.Seconds = max(w.seconds, run.RunSeconds)
	return run, nil
}

// Prepare resolves a spec's environment.
func (w *World) Prepare(ctx context.Context, spec trial.Spec) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := w.builder(trial.CodeOf(&w.Bundle), spec).Build(ctx, w.built(spec))
	return err
}

// Machine describes the world's one machine.
func (w *World) Machine(context.Context, trial.Spec) (trial.Machine, error) {
	return trial.Machine{Platform: w.platform, Pythons: w.pythons, NVIDIA: w.cards != nil}, nil
}

func (w *World) hardware() schemas.Fingerprint { return schemas.Fingerprint{Devices: w.cards} }

// builder treats the Python and the packages of the spec's image as the reporter's, as the real builder does.
func (w *World) builder(code *trial.Code, spec trial.Spec) builder.Builder {
	code = new(*code)
	code.Packages = slices.Clone(code.Packages)
	for _, pin := range w.images[spec.Environment.Image] {
		if version := strings.TrimPrefix(pin.Specifier, "=="); pin.Name == "python" {
			code.Fingerprint.Python.Version = version
		} else {
			code.Package(pin.Name).Version = version
		}
	}
	return builder.Wheels{Code: code, Installer: installer{w}, Platform: w.platform, Hardware: w.hardware}
}

func (w *World) execute(_ context.Context, in *builder.Installation) (*trial.Observation, error) {
	p := process{packages: map[string]*release{}, python: in.Python.Version, variables: maps.Clone(w.Bundle.Environment)}
	p.gpu, p.quick, p.image = w.gpu && in.Spec.Device != trial.CPU, in.Spec.Code != nil, in.Spec.Environment.Image
	for name, pin := range in.Packages {
		p.packages[name] = w.find(name, pin.Version)
		p.gpu = p.gpu && !p.packages[name].cpuOnly
	}
	p.gpu = p.gpu && p.loadsItsStack()
	for _, name := range in.Spec.Variables.Unset {
		delete(p.variables, name)
	}
	maps.Copy(p.variables, envvars.Map(in.Spec.Variables.Set))
	p.seed, _ = strconv.Atoi(cmp.Or(p.variables["PYTHONHASHSEED"], strconv.Itoa(schemas.DefaultHashSeed)))
	p.state = fmt.Sprint(in.Packages.Versions(), p.python, p.variables, p.gpu) + p.image
	p.earlierRuns = w.count(p.state)

	fingerprint := w.fingerprint(p)
	seen := &trial.Observation{Variables: p.variables, Fingerprint: &fingerprint, Seconds: w.seconds}
	c := w.timelineOf(p)
	w.inLastCell(c.failure)
	c.follow(in.Spec, cmp.Or(in.Spec.Code, trial.CodeOf(&w.Bundle)), seen)
	if w.Bundle.Symptom != nil && c.failure == nil {
		seen.Reading = w.reading(p)
	}
	for _, standIn := range w.Bundle.StandIns {
		seen.StandIns = append(seen.StandIns, standIn.Name)
	}
	if in.Spec.Describe {
		for _, name := range slices.Sorted(maps.Keys(p.packages)) {
			seen.Installed = append(seen.Installed, p.packages[name].describe())
		}
	}
	return seen, nil
}

// count returns how often a state has been run before.
func (w *World) count(state string) int {
	w.runs.mutex.Lock()
	defer w.runs.mutex.Unlock()
	w.runs.counts[state]++
	return w.runs.counts[state] - 1
}
