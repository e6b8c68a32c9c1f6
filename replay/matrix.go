package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/schemas"
)

// Matrix replays the bundle once for each set of options. Runs on one machine take turns, and
// Slurm's jobs go out side by side. With several runs the result lists them, and has the fields of
// the one that says most. A run that meets an error is inconclusive, unless all of them do.
func (s *Session) Matrix(ctx context.Context, cells []Options) (*schemas.Replay, error) {
	runs, errs := make([]schemas.Replay, len(cells)), make([]error, len(cells))
	queues := map[string][]int{}
	for i, options := range cells {
		_, far, err := s.replayer(options)
		if err != nil {
			return nil, err
		}
		queue := target.Local
		if far != nil {
			queue = map[bool]string{true: fmt.Sprint(i), false: far.Address}[far.Batch]
		}
		queues[queue] = append(queues[queue], i)
	}
	var group sync.WaitGroup
	for _, queue := range queues {
		group.Go(func() {
			for _, i := range queue {
				run, err := s.Run(ctx, cells[i])
				if errs[i] = err; err != nil {
					r, _, _ := s.replayer(cells[i])
					run = r.result(schemas.Inconclusive, "It could not run: "+err.Error())
					run.Machine, run.Device, run.With = cmp.Or(cells[i].On, target.Local), cells[i].Device, r.plan.asked()
				}
				runs[i] = *run
			}
		})
	}
	group.Wait()
	switch {
	case len(cells) == 0:
		return nil, errors.New("the matrix has no runs")
	case ctx.Err() != nil || !slices.Contains(errs, nil):
		return nil, cmp.Or(ctx.Err(), errs[0])
	case len(runs) == 1:
		return &runs[0], nil
	}
	weight := []schemas.Verdict{schemas.Reproduced, schemas.Different, schemas.Inconclusive, schemas.Passed}
	result := slices.MinFunc(runs, func(a, b schemas.Replay) int {
		return slices.Index(weight, a.Verdict) - slices.Index(weight, b.Verdict)
	})
	result.Runs, result.Reason = runs, separate(runs, s.bundle.Packages)
	return &result, nil
}

// A trait is something that runs can differ in. It has the run's value, as words.
type trait func(schemas.Replay) string

// traits run from the likeliest cause to the vaguest.
func traits(runs []schemas.Replay, packages []schemas.Package) []trait {
	names := map[string]int{}
	for _, run := range runs {
		for name := range run.Packages {
			names[name] = 2
		}
	}
	for _, p := range packages {
		if p.Use == schemas.Imported {
			names[p.Name] = 1
		}
	}
	for _, run := range runs {
		for _, requirement := range run.With {
			if parsed, ok := pep508.Parse(requirement); ok {
				names[parsed.Name] = 0
			}
		}
	}
	list := []trait{func(run schemas.Replay) string { return "the " + strings.ToUpper(run.Device) }}
	for _, name := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(names[a]-names[b], strings.Compare(a, b)) }) {
		list = append(list, func(run schemas.Replay) string { return name + " " + cmp.Or(run.Packages[name], "absent") })
	}
	for _, fact := range host.Facts {
		list = append(list, func(run schemas.Replay) string { return fact.Name + " " + cmp.Or(fact.Of(*run.Fingerprint), "none") })
	}
	return append(list, func(run schemas.Replay) string { return run.Machine })
}

// separate says in one sentence what the failing runs have that no passing run has.
func separate(runs []schemas.Replay, packages []schemas.Package) string {
	with := func(verdict schemas.Verdict) []schemas.Replay {
		return slices.DeleteFunc(slices.Clone(runs), func(run schemas.Replay) bool { return run.Verdict != verdict })
	}
	failing, passing := with(schemas.Reproduced), with(schemas.Passed)
	end := "."
	if rest := len(runs) - len(failing) - len(passing); rest > 0 {
		end = fmt.Sprintf("; %d of the %d runs gave no answer.", rest, len(runs))
	}
	switch {
	case len(failing)+len(passing) == 0:
		return "No run gave an answer."
	case len(passing) == 0:
		return "It fails in every run that gave an answer, so nothing tried here makes a difference" + end
	case len(failing) == 0:
		return "It passes in every run that gave an answer" + end
	}
	values := func(runs []schemas.Replay, of trait) (list []string) {
		for _, run := range runs {
			if !slices.Contains(list, of(run)) {
				list = append(list, of(run))
			}
		}
		return list
	}
	separates := func(of trait) bool {
		good := values(passing, of)
		return !slices.ContainsFunc(values(failing, of), func(value string) bool { return slices.Contains(good, value) })
	}
	all := traits(runs, packages)
	if at := slices.IndexFunc(all, separates); at >= 0 {
		return fmt.Sprintf("It fails with %s, and passes with %s%s", strings.Join(values(failing, all[at]), " or "), strings.Join(values(passing, all[at]), " or "), end)
	}
	for i, first := range all {
		for _, second := range all[i+1:] {
			if both := func(run schemas.Replay) string { return first(run) + " together with " + second(run) }; separates(both) {
				return "It fails only with " + strings.Join(values(failing, both), ", or ") + end
			}
		}
	}
	return "Nothing that reprobox records separates the failing runs from the passing ones, so the failure may come and go" + end
}
