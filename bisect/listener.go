package bisect

// listener passes the course of a bisection to the functions of its options.
type listener struct{ options Options }

func (l listener) planned(e estimate) {
	if l.options.Planned != nil {
		l.options.Planned(estimateSentence(e))
	}
}

func (l listener) plannedUpgrade(changes, trials int) {
	if l.options.Planned != nil {
		l.options.Planned(upgradeEstimateSentence(changes, trials))
	}
}

func (l listener) plannedCommits(cost commitCost) {
	if l.options.Planned != nil {
		l.options.Planned(commitCostSentence(cost))
	}
}

func (l listener) started(q question, left int) {
	if l.options.Started != nil {
		name, version := startedWords(q)
		l.options.Started(name, version, left)
	}
}

func (l listener) finished(a *answer) {
	if l.options.Finished != nil {
		l.options.Finished(trialOf(a))
	}
}
