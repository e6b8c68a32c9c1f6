package shrink

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// input is a file, an environment variable, or the IPython kernel.
type input struct {
	file, variable string
	isKernel       bool
}

func (i input) key() string { return "input " + i.file + " " + i.variable }

// settings returns the environment variables that a replay sets, and the kernel if it uses one.
func settings(code *trial.Code) (inputs []input) {
	for _, name := range slices.Sorted(maps.Keys(code.Environment)) {
		if value := code.Environment[name]; !envvars.OfMachine(name, value) && !envvars.UsualLocale(name, value) {
			inputs = append(inputs, input{variable: name})
		}
	}
	if code.Kernel {
		inputs = append(inputs, input{isKernel: true})
	}
	return inputs
}

func (s *shrinker) deleteSettings(ctx context.Context) error {
	return s.deleteAmong(ctx, settings(s.best))
}

// deleteInputs tries to delete the settings, and the files that no cell or module names.
func (s *shrinker) deleteInputs(ctx context.Context) error {
	var names []string
	for _, file := range s.best.Files {
		if file.Kind != schemas.LogFile {
			names = append(names, file.Path)
		}
	}
	for _, standIn := range s.best.StandIns {
		if standIn.Kind == schemas.FileStandIn {
			names = append(names, standIn.Name)
		}
	}
	inputs, all := settings(s.best), allText(s.best)
	var imported []string
	for _, each := range s.outlines {
		imported = append(imported, pysource.Words(strings.Join(each.Imports, " "))...)
	}
	for _, name := range names {
		module := strings.TrimSuffix(path.Base(strings.TrimSuffix(name, "/__init__.py")), ".py")
		isImported := strings.HasSuffix(name, ".py") && slices.Contains(imported, module)
		isRunning := slices.ContainsFunc(s.best.Failure.Frames, sourceID{module: name}.holds)
		if !isImported && !isRunning && !strings.Contains(all, path.Base(name)) {
			inputs = append(inputs, input{file: name})
		}
	}
	return s.deleteAmong(ctx, inputs)
}

func (s *shrinker) deleteAmong(ctx context.Context, inputs []input) error {
	code := s.best
	return deleteMost(ctx, s, inputs, func(removed []input) candidate { return candidate{code: without(code, removed)} })
}

func without(code *trial.Code, removed []input) *trial.Code {
	var files []string
	for _, each := range removed {
		if each.file != "" {
			files = append(files, each.file)
		}
	}
	edited := withoutInputs(code, files)
	for _, each := range removed {
		delete(edited.Environment, each.variable)
		edited.Kernel = edited.Kernel && !each.isKernel
	}
	return edited
}
