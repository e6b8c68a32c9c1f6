package export

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

var usesRandomness = regexp.MustCompile(`(?i)rand|shuffle|sample|split|choice|rng|normal|uniform|dropout|permut`)

// seeds returns code that restores the random generators to their state at the start of a cell.
func (p *program) seeds(cell schemas.Cell) (code string) {
	for _, state := range p.Random {
		if p.style == Plain || state.Cell != cell.Number || !p.mayDrawFrom(state.Generator) {
			continue
		}
		seed, _ := strconv.ParseUint(state.Seed, 10, 64)
		args := []string{strconv.Quote(state.Generator), strconv.FormatUint(seed, 10)}
		if state.State != "" {
			args = append(args, strconv.Quote(state.State))
		}
		code += "repro." + p.call("restore_random", args...) + "\n"
	}
	return code
}

// mayDrawFrom guesses from the words in the code whether it uses a generator. A full state is long, so unused generators are left out.
func (p *program) mayDrawFrom(generator string) bool {
	code := p.allCode()
	return usesRandomness.MatchString(code) && (generator != "random" || strings.Contains(strings.ReplaceAll(code, ".random", ""), "random"))
}

// generators describes each global random generator: patterns for code that uses or seeds it, and the lines that seed it in an export.
var generators = []struct {
	name           string
	draws, seeded  *regexp.Regexp
	imports, seeds string
}{
	{"random", regexp.MustCompile(`(?m)(^|[^.\w])random\.[a-z]|^from random `), regexp.MustCompile(`(?m)(^|[^.\w])(random\.)?seed\(`), "import random", "random.seed(0)"},
	{"numpy.random", regexp.MustCompile(`\b(np|numpy)\.random\.(rand|norm|uni|choice|shuf|perm|bino|pois|stand|expo|multi)|from numpy\.random |(\.sample|\.rvs|train_test_split)\((?:[^()]|\([^()]*\))*\)`),
		regexp.MustCompile(`\.random\.seed\(|random_state=`), "import numpy as np", "np.random.seed(0)"},
	{"torch", regexp.MustCompile(`torch\.(rand|normal|bernoulli|multinomial)`), regexp.MustCompile(`manual_seed\(`), "import torch", "torch.manual_seed(0)"},
}

// withPlainSeeds seeds the generators that some code visibly draws from without a seed, so that every run of it is the same.
func (p *program) withPlainSeeds(cells string) string {
	code := p.allCode()
	for _, each := range generators {
		wasLoaded := slices.ContainsFunc(p.Random, func(state schemas.RandomState) bool { return state.Generator == each.name })
		if p.style == Exact || !wasLoaded || !each.draws.MatchString(code) || each.seeded.MatchString(code) {
			continue
		}
		before, after, ok := strings.Cut("\n"+cells, "\n"+each.imports+"\n")
		if !ok {
			before, after = "", cells
		}
		imports := leadingImports.FindString(after)
		cells = strings.TrimPrefix(before+"\n", "\n") + each.imports + "\n" + imports + each.seeds + "\n" + after[len(imports):]
	}
	return cells
}

var leadingImports = regexp.MustCompile(`^((import|from) [\w., ]+\n)*`)
