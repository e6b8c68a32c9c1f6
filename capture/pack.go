package capture

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/diagnose"
	"github.com/reprobox/reprobox/internal/evidence/lastgood"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/janitor"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// pack writes the bundle for one failure in a session. Cells that ran after the failure are left out.
func (r *request) pack(ctx context.Context, session *journal.Session, found journal.Innermost) (*schemas.Captured, error) {
	session, failure := whereItFailed(session, found), found.Failure
	if !needsLastError(failure) {
		failure.LastError = nil
	}
	fingerprint := make(chan schemas.Fingerprint, 1)
	go func() { fingerprint <- host.HardwareAndTools(ctx) }()
	included, err := includedFiles(r.included)
	if err != nil {
		return nil, err
	}
	dists := site.Read(session.Process(failure.Cell).Path)
	code := findUserCode(ctx, session, found, dists, findOtherTests(session, r.test))
	session.MakePathsPortable(failure, code.has)
	included = slices.DeleteFunc(included, func(file string) bool { return code.has(file) || code.project[file].role != "" })

	contents := bundle.Contents{Cells: cells(session, failure), Files: r.readLogs(session.Dir, session)}
	if r.test != "" {
		contents.Cells[0].Seconds = session.TestSeconds(r.test)
	}
	d := &contents.Description
	*d = schemas.Description{
		Created: time.Now().UTC().Truncate(time.Second), Tool: "reprobox " + python.Version(),
		Source: session.Source, WorkDir: session.WorkDir, Failure: *failure, Symptom: r.symptom, Variables: append(session.Variables(failure.Cell), found.Variables...),
		ImportPaths: code.importPaths(), Notes: notes(session, failure),
		Random: slices.DeleteFunc(session.Random, func(state schemas.RandomState) bool { return state.Cell > failure.Cell }),
	}
	d.Environment, d.UnrecordedVariables = recordEnvironment(code)
	if found.Child.Interpreter() == nil { // a separate interpreter chose its own seed
		d.HashSeed = session.HashSeed
	}
	var logs string
	for _, log := range contents.Files {
		logs += string(log.Data)
	}
	inside := slices.Concat(included, slices.Collect(maps.Keys(code.sources)), slices.Collect(maps.Keys(code.project)))
	slices.Sort(inside)
	scratch, err := os.MkdirTemp("", "reprobox-masked-")
	if err != nil {
		return nil, err
	}
	defer janitor.Start(scratch).Close()
	in, err := findInputs(ctx, code, d, inside, scratch)
	if err != nil {
		return nil, err
	}
	if err := in.keep(r.Keep, session.Dir); err != nil {
		return nil, err
	}
	d.StandIns, d.LeftOut = slices.Clone(in.standIns), slices.Clone(in.leftOut)
	d.LeftOutAtFailure = slices.DeleteFunc(slices.Clone(in.leftOut), func(file string) bool { return !slices.Contains(code.atFailure, file) })
	d.Notes = append(d.Notes, in.notes...)
	d.Hosted, d.Conda = findHosted(code), conda.Describe(session.Prefix, dists, code.process.Libraries)
	d.Notes = append(d.Notes, secretNotes(code, d.Hosted)...)
	var kernel []string
	if mayHaveKernel(code, dists) {
		if d.Kernel = failsInKernel(code, failure); d.Kernel {
			kernel = kernelModules(code, failure.Cell)
		} else if r.Check != nil {
			in.withKernel, _ = freeze(code, failure.Cell, dists, in.modules, kernelModules(code, failure.Cell))
		}
	}
	d.Packages, d.Conflicts = freeze(code, failure.Cell, dists, in.modules, kernel)
	if home, err := dirs.Home(); err == nil && r.symptom == nil { // a run that finished may still have had the symptom, so it is not known to be good
		d.LastGood = lastgood.Find(home, session, failure.Cell, found.Child)
	}
	d.Fingerprint = <-fingerprint
	if r.Image != "" {
		d.Fingerprint.Image = cmp.Or(d.Fingerprint.Image, &schemas.Image{Service: schemas.ContainerImage})
		d.Fingerprint.Image.Ref = r.Image
	}
	host.AddProcess(ctx, &d.Fingerprint, session, failure.Cell, dists, launch.Place{Python: session.Executable, Env: os.Environ()})
	d.Diagnosis = []schemas.Diagnosis{}
	if r.symptom == nil {
		d.Diagnosis = diagnose.Run(diagnose.Facts{Description: d, Environment: code.process.Environment, OOMKilled: oomKilled(session, failure), Logs: logs})
	}
	return r.finish(ctx, contents, code, in, included)
}

// finish masks the contents, runs the check and writes the bundle.
func (r *request) finish(ctx context.Context, contents bundle.Contents, code *userCode, in *inputs, included []string) (*schemas.Captured, error) {
	d := &contents.Description
	own := newVocabulary(code, contents.Cells, in.headers)
	asked, downloaded := code.session.FetchedUntil(d.Failure.Cell)
	d.Hub, d.Downloads = hubRepositories(ctx, asked), downloads(downloaded, own)
	own.hideInVariables(d.Variables)
	for i, standIn := range d.StandIns {
		if standIn.Kind == schemas.StatementStandIn {
			d.StandIns[i].Recipe = own.hideInRecipe(standIn.Recipe)
		}
	}
	evidence, test := quotedEvidence(&contents), d.Failure.Test
	masker := newMasker(code, contents)
	masking := masking{Masker: masker, code: code, scratch: in.scratch}
	if err := masking.mask(ctx, &contents, included, in.kept); err != nil {
		return nil, err
	}
	var prompts maskedPrompts
	if !r.NoMaskData {
		prompts = maskPrompts(&contents, code, r.included, masking.bundlePath)
	}
	sources := quoteSources(contents, code, in, included)
	names := r.maskNames(&contents, test, masking, sources)
	addRecipes(sources.Public, d.StandIns)
	if err := outgoing.Check(masker, contents); err != nil {
		return nil, hint.Add(fmt.Errorf("no bundle was written: %w", err), "remove the secret, and capture again")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// From here on, an interrupt only ends the check. The bundle is still written.
	checked := &checkedRun{}
	if r.Check != nil {
		session, obstacles := code.session, findObstacles(ctx, code, *d)
		d.Check = checker{
			request: r, contents: &contents, inputs: in, python: session.Executable, journal: session.Dir, masker: masker, bundlePath: masking.bundlePath,
			names: names, prompts: prompts, sources: sources, reachesData: checkReachesData(code, *d, in), checked: checked,
		}.check(ctx)
		d.Check.Obstacles = obstacles()
		masker.Document(d.Check)
	}
	places := r.maskQuotes(&contents, evidence, sources, *checked)
	d.Notes = slices.Concat(d.Notes, r.noteData(slices.Concat(places, names.places(), prompts.places())), noteLiteralData(contents, code, prompts, masking.bundlePath))
	if err := outgoing.Check(masker, bundle.Contents{Description: *d}); err != nil {
		return nil, hint.Add(fmt.Errorf("no bundle was written: %w", err), "capture again with --no-check")
	}
	return r.write(contents)
}

func (r *request) write(contents bundle.Contents) (*schemas.Captured, error) {
	path := r.outputPath(contents.Description)
	inspection, err := bundle.Write(path, contents, r.key)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &schemas.Captured{Path: mustAbs(path), Size: info.Size(), Inspection: *inspection}, nil
}

func cells(session *journal.Session, failure *schemas.Failure) []schemas.Cell {
	var list []schemas.Cell
	for _, cell := range session.Cells[:failure.Cell] {
		each := schemas.Cell{Number: cell.Number, Prompt: cell.Prompt, Source: cell.Source, Code: cell.Code, Outcome: schemas.CellUnknown}
		if cell.End != nil {
			each.Outcome, each.Seconds = cell.End.Outcome, cell.End.Seconds
		}
		list = append(list, each)
	}
	list[len(list)-1].Outcome = schemas.CellFailed
	return list
}

func notes(session *journal.Session, failure *schemas.Failure) []schemas.Note {
	list := slices.DeleteFunc(slices.Clone(session.Notes), func(n schemas.Note) bool { return n.Cell > failure.Cell })
	if failure.Kind == schemas.Death && session.Cells[failure.Cell-1].End != nil {
		list = append(list, schemas.Note{Kind: "idle", Text: "The process died after its last cell had finished, so a replay may finish before the process would die."})
	}
	return slices.Concat(list, noteStop(session, failure), noteIgnored(session, failure), noteDeletedCells(session, failure.Cell))
}

var oomCount = regexp.MustCompile(`oom_kill (\d+)`)

// oomKilled reads the control group's counter, which is the only way to distinguish the out-of-memory killer from a forced restart.
func oomKilled(session *journal.Session, failure *schemas.Failure) bool {
	if session.OOMKills == nil || failure.Type != schemas.Killed && failure.Type != "SIGKILL" {
		return false
	}
	counters, _ := os.ReadFile(session.OOMKills.File) // the group may have been removed with the process
	parts := oomCount.FindSubmatch(counters)
	if parts == nil {
		return false
	}
	count, _ := strconv.Atoi(string(parts[1]))
	return count > session.OOMKills.Count
}
