package capture

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/diagnose"
	"github.com/reprobox/reprobox/internal/evidence/lastgood"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// pack writes the bundle of one failure in a session. Cells that ran after it stay out.
func (r *request) pack(ctx context.Context, dir string, session *journal.Session, failure *schemas.Failure) (*schemas.Captured, error) {
	fingerprint := make(chan schemas.Fingerprint, 1)
	go func() { fingerprint <- host.Whole(ctx) }()
	included, err := includedFiles(r.included)
	if err != nil {
		return nil, err
	}
	dists := site.Read(session.Process(failure.Cell).Path)
	code := findUserCode(session, failure.Cell, dists)
	session.Place(failure, func(file string) bool { _, ok := code.sources[file]; return ok })
	included = slices.DeleteFunc(included, func(file string) bool { _, ok := code.sources[file]; return ok })

	contents := bundle.Contents{Cells: cells(session, failure), Files: r.readLogs(dir, session)}
	d := &contents.Description
	*d = schemas.Description{
		Created: time.Now().UTC().Truncate(time.Second), Tool: "reprobox " + python.Version(),
		Source: session.Source, WorkDir: session.WorkDir, Failure: *failure, Variables: session.Variables(failure.Cell),
		Environment: map[string]string{}, ImportPaths: code.importPaths(), Notes: notes(session, failure),
		Random: slices.DeleteFunc(session.Random, func(state schemas.RandomState) bool { return state.Cell > failure.Cell }),
	}
	var logs string
	for _, log := range contents.Files {
		logs += string(log.Data)
	}
	in, err := findInputs(ctx, code, d, slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(included), maps.Keys(code.sources)))), logs)
	if err == nil {
		err = in.keep(r.Keep, dir)
	}
	if err != nil {
		return nil, err
	}
	d.StandIns, d.LeftOut, d.Notes = slices.Clone(in.standIns), slices.Clone(in.leftOut), append(d.Notes, in.notes...)
	d.Packages, d.Conflicts = freeze(code, failure.Cell, dists, in.modules)
	for name, value := range session.Environment {
		if envvars.Allowed(name) {
			d.Environment[name] = value
		}
	}
	if home, err := dirs.Home(); err == nil {
		d.LastGood = lastgood.Find(home, session, failure.Cell)
	}
	masker := newMasker(code, contents)
	d.Fingerprint = <-fingerprint
	host.AddProcess(ctx, &d.Fingerprint, session, failure.Cell, dists, launch.Place{Python: session.Executable, Env: os.Environ()})
	d.Diagnosis = diagnose.Run(diagnose.Facts{Description: d, Environment: code.process.Environment, OOMKilled: oomKilled(session, failure), Logs: logs})
	hideQuotes(&contents, in.quotes, r.MaskData)

	scratch, err := os.MkdirTemp("", "reprobox-masked-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := mask(&contents, masker, code, included, in.kept, scratch); err != nil {
		return nil, err
	}
	if r.Check != nil {
		place := func(name string) string { return portable(session.WorkDir, name, masker.Data) }
		d.Check = checker{r, &contents, in, session.Executable, place}.check(ctx)
		d.Check.Reason = masker.Text(d.Check.Reason)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path := r.outputPath(*d)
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
	if failure.Kind != schemas.Exception && session.Cells[failure.Cell-1].End != nil {
		list = append(list, schemas.Note{Kind: "idle", Text: "The process died after its last cell had ended, so a replay may end before it does."})
	}
	return list
}

var oomCount = regexp.MustCompile(`oom_kill (\d+)`)

// oomKilled is the one way to tell the out-of-memory killer from a forced restart.
func oomKilled(session *journal.Session, failure *schemas.Failure) bool {
	if session.OOMKills == nil || failure.Type != schemas.Killed && failure.Type != "SIGKILL" {
		return false
	}
	counters, _ := os.ReadFile(session.OOMKills.File) // the group may have gone with the process
	parts := oomCount.FindSubmatch(counters)
	if parts == nil {
		return false
	}
	count, _ := strconv.Atoi(string(parts[1]))
	return count > session.OOMKills.Count
}
