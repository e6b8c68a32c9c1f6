package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// maxSeconds bounds the time that a bundle can ask for.
	maxSeconds     = 6 * 3600
	defaultTimeout = 10 * time.Minute
	defaultOutput  = 256 << 20
)

// executor runs one trial's code, and observes it.
type executor struct {
	// The code's files come from either a bundle or a project. The other field is nil.
	bundle  *bundle.Bundle
	project *Project
	// whole is set to run all of the project's cells instead of the code's.
	whole *wholeRun
	code  *trial.Code
	// policy has no folders yet, because each run has its own.
	policy   sandbox.Policy
	hardware func() schemas.Fingerprint
	broker   *broker.Broker
	// mayUseCredentials lets the broker use the user's token.
	mayUseCredentials bool
	progress          trial.Progress
}

func (e executor) execute(ctx context.Context, in *builder.Installation) (*trial.Observation, error) {
	seen, err := e.observe(ctx, in)
	for err == nil && e.project != nil && e.project.wantsCopies(seen) {
		seen, err = e.observe(ctx, in)
	}
	if err != nil {
		return nil, err
	}
	return seen, e.checkInstallation(in, seen)
}

func (e executor) newWorkspace(in *builder.Installation) (*workspace, error) {
	if e.project != nil {
		return e.project.newWorkspace(e.code)
	}
	return newWorkspace(e.bundle, e.code, in, e.policy.Mechanism)
}

func (e executor) observe(ctx context.Context, in *builder.Installation) (*trial.Observation, error) {
	space, err := e.newWorkspace(in)
	if err != nil {
		return nil, err
	}
	defer space.remove()
	if err := errors.Join(space.prepareShell(in), space.linkLibraries(in)); err != nil {
		return nil, err
	}
	if in.Cached != nil {
		if err := in.Cached.Compile(ctx, e.policy.Mechanism, space.sources); err != nil {
			return nil, err
		}
	}
	request := e.request(space, in)
	seen := &trial.Observation{
		Allowed:   trial.AppliedLimits{Time: request.Timeout, Memory: request.Sandbox.MaxMemory, Output: request.MaxOutput},
		Sandboxed: e.policy.Mechanism.Name != sandbox.None, NoLoopback: !e.policy.Loopback(), Supervised: e.policy.Mechanism.Supervised,
		Variables: envvars.Map(request.Env),
	}
	if seen.NotStarted, seen.Notes = checkEnvPaths(in.Spec.Variables.Set, *request.Sandbox, space); seen.NotStarted != nil {
		return seen, nil
	}
	seen.NotStarted, err = e.writeSyntheticFiles(ctx, space, in, request.Place)
	if err != nil || seen.NotStarted != nil {
		return seen, err
	}

	ran, err := e.run(ctx, space, in, request, seen)
	if ran == nil {
		return seen, err
	}
	seen.Limit, seen.Output, seen.LastError = ran.Limit, space.restore(ran.Stdout+ran.Stderr), lastLine(ran.Stderr)
	if in.Spec.Tracing != nil {
		seen.Suggestions = space.restore(journal.Suggestions(space.journal))
	}
	if ran.Session == nil {
		return seen, nil
	}
	if len(ran.Session.Cells) > 0 {
		seen.Processes, seen.StandIns = []trial.Process{describeProcess(ran, space)}, syntheticInputs(e.code, ran.Session)
	}
	if e.whole != nil && len(ran.Session.Cells) > 0 {
		e.whole.session = ran.Session
		e.whole.ended(ran, request.Program, space)
	}
	seen.Reading, seen.Deprecations = ran.Session.Reading, ran.Session.AllDeprecations(space.isModule)
	if symptom := e.code.Symptom; symptom != nil && symptom.Kind == schemas.Warning {
		var whole bool
		seen.Warnings, whole = ran.Session.Warnings(symptom.Subject)
		seen.LogTruncated = !whole
		redact.Strings(&seen.Warnings, space.restore)
	}
	if in.Cached != nil {
		in.Cached.Imported(in.Site, ran.Session.Process(len(ran.Session.Cells)).Modules)
	}
	seen.Fingerprint = e.fingerprint(ctx, ran.Session, in, request.Place)
	if in.Spec.Describe {
		seen.Installed = site.Graph{Dists: site.Read(in.Path), Environment: pep508.EnvironmentOf(seen.Fingerprint.Python, platform.OS)}.Packages()
	}
	if in.Spec.Device == trial.GPU {
		seen.IdleGPU, err = lookForGPU(ctx, seen.Fingerprint, request.Place)
	}
	return seen, err
}

// run returns nil if the code was not started.
func (e executor) run(ctx context.Context, space *workspace, in *builder.Installation, request launch.Request, seen *trial.Observation) (*launch.Result, error) {
	request.Sandbox = new(*request.Sandbox) // a tool that runs afterwards has no broker
	service, err := e.openBroker(ctx, space, in, &request.Place, seen)
	if err != nil || seen.NotStarted != nil {
		return nil, err
	}
	terminal, ended := e.terminal(space)
	defer ended()
	if service != nil {
		terminal.Serve = service.Serve
		defer func() {
			report := service.Close()
			seen.Refusals, seen.Outage, seen.Notes = report.Refusals, report.Outage, append(seen.Notes, report.Notes...)
			seen.Withheld, seen.PrivateHub = report.Withheld, report.Private
		}()
	}
	if session := e.progress.Interactive; session != nil {
		terminal.Console = session.Console
		makeInteractive(&request, space, session)
	}
	e.progress.Report("running the code")
	lastCounts, err := e.followCounts(in.Spec, space.journal, &terminal)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	ran, err := launch.Run(ctx, request, terminal)
	seen.Counts = lastCounts()
	seen.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return ran, err
}

func (e executor) request(space *workspace, in *builder.Installation) launch.Request {
	limits, policy := in.Spec.Limits, e.policy
	policy.ReadOnly, policy.Writable, policy.Temp = slices.Clone(in.Folders), space.box, space.temp
	policy.SharedMemory = space.place("/dev/shm")
	if policy.MaxMemory == 0 {
		policy.MaxMemory = host.FreeMemory() / 10 * 8
	}
	if in.Container != nil {
		policy.Image = in.Container.View
	} else {
		policy.ReadOnly = append(policy.ReadOnly, toolkitFolders(envvars.Map(slices.Concat(os.Environ(), in.Spec.Variables.Set)))...)
	}
	tenTimes := time.Duration(min(10*e.code.Seconds(), maxSeconds)) * time.Second
	toClear := min(point.TimeToClear(in.Spec.Point, in.Spec.Margin), maxSeconds*time.Second).Round(time.Minute)
	request := launch.Request{
		Program: space.program(in.Spec), Journal: space.journal,
		Place: launch.Place{
			Python: in.Executable, Base: in.Python.Executable, Dir: space.place("."), Sandbox: &policy,
			Timeout: cmp.Or(limits.Timeout, max(defaultTimeout, tenTimes)+toClear), MaxOutput: cmp.Or(limits.MaxOutput, defaultOutput),
		},
	}
	if e.project != nil {
		e.project.confine(&policy, space)
		request.Env = e.project.variables(space, in, policy)
	} else {
		request.Env = variables(e.code, space, in, policy)
	}
	if e.whole != nil {
		request.Program, request.Timeout = e.project.program(space, in), 0
	}
	if symptom := e.code.Symptom; symptom != nil {
		request.Program.Symptom, request.Program.Profile = &schemas.Symptom{Kind: symptom.Kind, Block: symptom.Block, Subject: space.relocate(symptom.Subject)}, in.Spec.Profile
	}
	request.Program.Offline = policy.Mechanism.Name != sandbox.None && !policy.Network
	if e.code.Failure.Kind == schemas.Hang {
		// The process exits by itself before the time limit, so that it can write its stacks.
		request.Program.HangSeconds = cmp.Or(limits.Timeout.Seconds(), min(e.code.Failure.HangSeconds, maxSeconds))
		request.Timeout = time.Duration(request.Program.HangSeconds*float64(time.Second)) + 10*time.Second
	}
	return request
}

// describeProcess reads a journal that has at least one cell.
func describeProcess(ran *launch.Result, space *workspace) trial.Process {
	session := ran.Session
	last := session.Cells[len(session.Cells)-1]
	captured := &space.code.Failure
	session.MergeTests(captured.Test)
	innermost := func(failure *schemas.Failure) *schemas.Failure {
		if failure == nil {
			return nil
		}
		return session.Innermost(failure, captured).Failure
	}
	process := trial.Process{
		Cell: last.Number, Done: session.Done, Exception: innermost(last.Failure()), Death: innermost(session.Death(&ran.Exit)),
		Ignored: session.Ignored(last.Number, captured).Failure, Tests: map[string]string{}, OtherPython: session.PythonOutsideEnvironment(captured.Process),
	}
	for id, outcome := range session.TestOutcomes(last.Number) {
		process.Tests[space.restore(id)] = outcome
	}
	if last.End != nil {
		process.Outcome = last.End.Outcome
	}
	if logged := session.Awaited(last.Number, captured); logged != nil {
		process.Exception, process.Death, process.Done = logged, nil, true
	}
	for _, failure := range []*schemas.Failure{process.Exception, process.Death, process.Ignored} {
		if failure != nil {
			session.MakePathsPortable(failure, space.isModule)
			redact.Strings(failure, func(text string) string { return space.mover.NormalizePaths(space.restore(text)) })
		}
	}
	for _, note := range session.Notes {
		if note.Kind != schemas.NoteStandIn {
			note.Text = space.restore(note.Text)
			process.Notes = append(process.Notes, note)
		}
	}
	return process
}

// fingerprint describes the machine, and what the run had loaded.
func (e executor) fingerprint(ctx context.Context, session *journal.Session, in *builder.Installation, place launch.Place) *schemas.Fingerprint {
	here, cell := e.hardware(), len(session.Cells)
	// Reading every package's metadata is worth it only for the versions of NVIDIA's wheels.
	var dists map[string]*site.Dist
	if slices.ContainsFunc(session.Process(cell).Libraries, func(library string) bool { return strings.Contains(library, "nvidia") }) {
		dists = site.Read(in.Path)
	}
	host.AddProcess(ctx, &here, session, cell, dists, place)
	here.Python.Version = in.Python.Version // this is always published, so the code must not be able to set it
	if in.Container != nil {
		in.Container.AddTo(&here)
	}
	return &here
}

// lookForGPU asks the frameworks to list their devices, if the code never did. It adds those to the
// fingerprint, and returns the name of a framework that only now found a GPU.
func lookForGPU(ctx context.Context, here *schemas.Fingerprint, place launch.Place) (string, error) {
	if host.SawGPU(*here) {
		return "", nil
	}
	place.Timeout = 2 * time.Minute
	for i, framework := range here.Frameworks {
		if framework.Devices != nil || !frameworks.Of(framework.Name).ListsDevices {
			continue
		}
		err := launch.Tool(ctx, place, "devices", framework.Name, &here.Frameworks[i].Devices)
		if err != nil && !errors.As(err, new(*launch.ToolError)) {
			return "", err
		}
		if host.SawGPU(*here) {
			return framework.Name, nil
		}
	}
	return "", nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
