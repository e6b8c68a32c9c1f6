package bisect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// The bad end gets this many runs to show a failure that comes and goes, and as many again to give its rate.
	rateRuns = 12
	// Quick runs are repeated for about this long, and no more than quickRuns times.
	quickSeconds = 1.0
	quickRuns    = 5
	// A bad end that passes is not repeated for longer than this.
	patienceSeconds = 120
)

// question is a trial that has not run: its label and its setup.
type question struct {
	schemas.Trial
	setup setup
}

func (q question) String() string {
	return strings.Join(strings.Fields(q.Package+" "+q.Version+" "+q.Change), " ")
}

// outcome is a question with its answer, and the run that decided it.
type outcome struct {
	question
	answer search.Answer
	run    *schemas.Replay
	// key is the setup's.
	key string
	// runs counts the setup's runs that have been looked at.
	runs int
}

// wavering says that two runs of one setup disagreed.
type wavering string

func (w wavering) Error() string { return string(w) }

// run returns one run of a setup, which cannot count if it lost the GPU: frameworks fall back to the CPU in silence.
func (s *bisection) run(o *outcome, next []setup) (*schemas.Replay, error) {
	j, err := s.lab.get(o.setup, o.runs, next)
	if err != nil {
		return nil, fmt.Errorf("trying %s: %w", o, err)
	}
	o.runs++
	o.Runs, o.Resumed = o.Runs+1, j.resumed
	o.Seconds = math.Round((o.Seconds+j.run.Seconds)*1000) / 1000
	run := *j.run
	if s.endRun != nil && usedGPU(s.endRun) && run.Fingerprint != nil && !usedGPU(&run) && o.setup.Device != "cpu" {
		run.Verdict, run.Match, run.Reason = schemas.Inconclusive, "", "It saw no GPU, and the bad end used one."
	}
	return &run, nil
}

func usedGPU(run *schemas.Replay) bool {
	return run.Fingerprint != nil && host.SawGPU(*run.Fingerprint)
}

// repeat runs a question while `again` says so, and reports it as one trial with its last run's verdict.
func (s *bisection) repeat(o *outcome, next []setup, again func(run *schemas.Replay) bool) (*outcome, error) {
	if s.left = max(0, s.left-1); s.options.Started != nil {
		s.options.Started(cmp.Or(o.Package, "the code"), strings.TrimSpace(o.Version+" "+o.Change), s.left)
	}
	for o.run == nil || again(o.run) {
		var err error
		if o.run, err = s.run(o, next); err != nil {
			return nil, err
		}
	}
	o.key = o.setup.key()
	o.Verdict, o.Reason, o.Match = o.run.Verdict, o.run.Reason, o.run.Match
	o.answer = map[schemas.Verdict]search.Answer{schemas.Passed: search.Good, schemas.Reproduced: search.Bad}[o.Verdict]
	if o.run.Fingerprint != nil {
		o.CUDA, o.CuDNN = host.Loaded(*o.run.Fingerprint, "cuda"), host.Loaded(*o.run.Fingerprint, "cudnn")
	}
	if o.Runs == 1 {
		o.Runs = 0
	}
	if s.asked = append(s.asked, o); s.options.Finished != nil {
		s.options.Finished(o.Trial)
	}
	return o, nil
}

// ask returns a question's outcome, running it unless it has been asked before.
func (s *bisection) ask(q question, next ...setup) (*outcome, error) {
	key := q.setup.key()
	if at := slices.IndexFunc(s.asked, func(o *outcome) bool { return o.key == key && o.String() == q.String() }); at >= 0 {
		return s.asked[at], nil
	}
	// The captured environment is the bad end of every suspect.
	if at := slices.IndexFunc(s.asked, func(o *outcome) bool { return o.key == key }); at >= 0 {
		same := *s.asked[at]
		same.Package, same.Version, same.Change, same.Released, same.Yanked = q.Package, q.Version, q.Change, q.Released, q.Yanked
		s.asked = append(s.asked, &same)
		return &same, nil
	}
	o := &outcome{question: q}
	return s.repeat(o, next, func(run *schemas.Replay) bool { return run.Verdict == schemas.Passed && o.runs < s.streak })
}

// askBadEnd makes sure that there is a failure to search for.
func (s *bisection) askBadEnd(q question, next ...setup) error {
	if s.endRun != nil && s.end.key() == q.setup.key() && len(s.asked) > 0 {
		_, err := s.ask(q, next...)
		return err
	}
	o := &outcome{question: q}
	_, err := s.repeat(o, next, func(run *schemas.Replay) bool {
		return run.Verdict == schemas.Passed && o.runs < max(s.streak, rateRuns) && o.Seconds < patienceSeconds
	})
	if err != nil {
		return err
	}
	if o.answer != search.Bad {
		s.StandIns = o.run.StandIns
		if check := s.bundle.Check; check != nil {
			s.Needs = check.Real
		}
		return conclusion(fmt.Sprintf("The bad end, %s, does not reproduce the failure here, so there is nothing to search for. %s", o, o.Reason))
	}
	if s.end, s.endRun = q.setup, o.run; !usedGPU(o.run) {
		s.lab.allow(s.options.Jobs)
	} else if s.options.Jobs > s.lab.jobs {
		s.note("The trials ran one at a time, since they would have shared a GPU.")
	}
	if o.runs > 1 && s.streak == 1 {
		return wavering(fmt.Sprintf("%s passed before it failed", o))
	}
	return nil
}

// confirm runs one side of a boundary again. A failure that comes and goes would otherwise end at some release all the same.
func (s *bisection) confirm(first *outcome, next ...setup) error {
	o := &outcome{question: first.question, runs: first.runs}
	o.Confirmation, o.Seconds, o.Runs = true, 0, 0
	_, err := s.repeat(o, next, func(run *schemas.Replay) bool {
		if s.streak > 1 {
			return run.Verdict == schemas.Passed && o.Runs < s.streak
		}
		quick := s.options.Confirm == 0 && o.Runs < quickRuns && o.Seconds+run.Seconds < quickSeconds
		return run.Verdict == first.Verdict && (quick || o.Runs < s.options.Confirm)
	})
	if err == nil && o.Verdict != first.Verdict {
		return wavering(fmt.Sprintf("%s was %s once and %s when run again", first, first.Verdict, o.Verdict))
	}
	return err
}

// measureRate counts how often the bad end fails, and from that how many passes make a good release.
func (s *bisection) measureRate(why wavering) error {
	failed := 0
	o := &outcome{question: question{schemas.Trial{Package: s.Package, Change: "at the bad end, to count its failures"}, s.end}}
	if _, err := s.repeat(o, nil, func(run *schemas.Replay) bool {
		if run.Verdict == schemas.Reproduced {
			failed++
		}
		return o.runs < 2*rateRuns
	}); err != nil {
		return err
	}
	if s.FailureRate = float64(failed) / float64(o.runs); failed < 2 || failed == o.runs {
		return wavering(fmt.Sprintf("%s, and the bad end failed in %d of %d runs", why, failed, o.runs))
	}
	s.streak, s.Confidence = search.CleanRuns(failed, o.runs)
	s.asked = nil
	return nil
}
