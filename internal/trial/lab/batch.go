package lab

import (
	"context"

	"github.com/reprobox/reprobox/internal/trial"
)

// Wanted is one run that is going to be asked for: a spec's first, or one of its repeats.
type Wanted struct {
	Spec   trial.Spec
	Repeat int
}

// Batch runs side by side what is going to be asked for, in its order, and waits for it. It stops at
// an error, which the asking meets again. Where trials take turns it does nothing.
func (l *Lab) Batch(ctx context.Context, all []Wanted) {
	if len(all) == 0 || l.Jobs(all[0].Spec) < 2 {
		return
	}
	var keys []trial.Key
	for _, wanted := range all {
		keys = append(keys, wanted.Spec.Key())
	}
	l.abandonAllBut(keys)

	ended, busy, failed := make(chan *job), 0, false
	await := func() {
		failed = (<-ended).err != nil || failed
		busy--
	}
	for i, wanted := range all {
		if busy == l.Jobs(wanted.Spec) {
			await()
		}
		if failed {
			break
		}
		id := runID{keys[i], wanted.Repeat}
		if l.runs[id] == nil {
			l.runs[id] = l.start(ctx, wanted.Spec, id, trial.Progress{})
		}
		busy++
		go func(j *job) {
			<-j.done
			ended <- j
		}(l.runs[id])
	}
	for busy > 0 {
		await()
	}
}
