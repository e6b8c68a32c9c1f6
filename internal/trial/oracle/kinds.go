package oracle

import (
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// exception is the oracle of a cell that raised.
type exception struct{ code *trial.Code }

// Failure ignores a crash while Python shuts down, because the cells have finished by then.
func (o exception) Failure(seen *trial.Observation) *schemas.Failure {
	process, captured := seen.Processes[0], o.code.Failure
	switch {
	case process.Death != nil && !process.Done:
		return process.Death
	case process.Exception != nil:
		return process.Exception
	case process.Ignored != nil && (captured.Ignored || captured.Process != "" && captured.Type == process.Ignored.Type):
		return process.Ignored
	}
	return nil
}

func (exception) IsExpectedLimit(*trial.Observation) bool { return false }

func (o exception) Judge(seen *trial.Observation) Judgement {
	return compare(o.code, seen, o.Failure(seen), matchException)
}

// death is the oracle of a process that crashed or was killed.
type death struct {
	code *trial.Code
	// memoryLimited means that the user set the memory limit, so reaching it says nothing about the code.
	memoryLimited bool
}

func (o death) Failure(seen *trial.Observation) *schemas.Failure {
	if o.IsExpectedLimit(seen) {
		return seen.Processes[0].Death
	}
	return failureOrLateDeath(o.code, seen)
}

func (o death) IsExpectedLimit(seen *trial.Observation) bool {
	return seen.Limit == "memory" && !o.memoryLimited && o.code.Diagnosed("out-of-memory") && seen.Processes[0].Cell == o.code.Failure.Cell
}

func (o death) Judge(seen *trial.Observation) Judgement {
	if o.IsExpectedLimit(seen) {
		return Judgement{
			Verdict: schemas.Reproduced, Match: schemas.Weak, Failure: o.Failure(seen),
			Reason: "Weak match: the reporter's process ran out of memory in this cell, and this run used all free memory there too.",
		}
	}
	return compare(o.code, seen, o.Failure(seen), matchDeath)
}

// hang is the oracle of a process that ran into its time limit.
type hang struct{ code *trial.Code }

func (o hang) Failure(seen *trial.Observation) *schemas.Failure {
	return failureOrLateDeath(o.code, seen)
}

// IsExpectedLimit is false, because a hanging process dumps its stacks and exits before the time limit kills it.
func (hang) IsExpectedLimit(*trial.Observation) bool { return false }

func (o hang) Judge(seen *trial.Observation) Judgement {
	return compare(o.code, seen, o.Failure(seen), matchHang)
}

// failureOrLateDeath also counts a crash while Python shuts down, which may be the captured failure.
func failureOrLateDeath(code *trial.Code, seen *trial.Observation) *schemas.Failure {
	failure := exception{code}.Failure(seen)
	if failure == nil && seen.Limit == "" {
		return seen.Processes[0].Death
	}
	return failure
}
