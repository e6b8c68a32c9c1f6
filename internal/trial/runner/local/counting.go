package local

import (
	"os"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

// addCounting tells the runner which frames to count, with their paths in this run. It does nothing
// for a measurement, which counting would slow down.
func (w *workspace) addCounting(program *schemas.Program) {
	if w.code.Symptom.Compares() {
		return
	}
	failure := &w.code.Failure
	frames, starts := point.Frames(w.code)
	for _, frame := range frames {
		if trial.IsUsers(frame) {
			frame.File, frame.Code = w.place(frame.File), w.relocate(frame.Code)
		}
		program.Watched = append(program.Watched, frame)
	}
	program.Counting = &schemas.Counting{
		Starts: starts, Sampled: w.code.Symptom == nil, InWorker: failure.Process != "",
		Untraced: failure.Kind == schemas.Hang, Once: failure.Type == "RecursionError",
	}
}

// followCounts polls a run's counts, and stops the run once it has shown enough. Call the returned
// function after the run has ended to get the final counts.
func (e executor) followCounts(spec trial.Spec, folder string, terminal *launch.Terminal) (func() journal.Counts, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	frames, _ := point.Frames(e.code)
	stop, ended, last := make(chan string, 1), make(chan struct{}), make(chan journal.Counts)
	terminal.Stop = stop
	go func() {
		defer root.Close()
		// Most runs end before the first poll, and long runs need only a few.
		const soonest, share = 250 * time.Millisecond, 50
		started, announced := time.Now(), spec.Margin > 0 || e.whole != nil
		if e.code.Symptom != nil { // such a run is never stopped early, and its time may be measured
			<-ended
		}
		for {
			select {
			case <-ended:
				last <- journal.ReadCounts(root, len(frames))
				return
			case <-time.After(max(soonest, time.Since(started)/share)):
			}
			counts := journal.ReadCounts(root, len(frames))
			if e.shouldStop(spec, counts, folder) {
				stop <- oracle.Stopped
				last <- counts
				return
			}
			if !announced && point.Locate(spec, e.code, counts).SafelyPast(1) != "" {
				e.progress.Report("the code got past the failure, and is still running")
				announced = true
			}
		}
	}()
	return func() journal.Counts {
		close(ended)
		return <-last
	}, nil
}

func (e executor) shouldStop(spec trial.Spec, counts journal.Counts, folder string) bool {
	if e.whole != nil {
		return e.whole.mayStop(counts, folder)
	}
	return oracle.ShouldStop(spec, e.code, counts)
}
