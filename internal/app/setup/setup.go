// Package setup makes the magics available in a Python that the user names.
package setup

import (
	"context"

	"github.com/reprobox/reprobox/internal/app/extension"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// Autoload says what to do with the IPython startup file that starts the journal in every kernel.
type Autoload int

// The choices.
const (
	KeepAutoload Autoload = iota
	AddAutoload
	RemoveAutoload
)

// Options say where to install.
type Options struct {
	// Python is an executable or a version. By default it is the python on PATH.
	Python   string
	Autoload Autoload
}

// Install puts the extension into a Python's environment. It changes the startup file only after that has succeeded.
func Install(ctx context.Context, options Options) (schemas.Installation, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return schemas.Installation{}, err
	}
	python, err := manager.FindPython(ctx, options.Python)
	if err != nil {
		return schemas.Installation{}, err
	}
	result := schemas.Installation{Python: python.Executable}
	if result.Package, err = extension.Install(python); err != nil {
		return result, err
	}
	switch options.Autoload {
	case AddAutoload:
		result.Autoload, err = extension.Autoload()
	case RemoveAutoload:
		err = extension.NoAutoload()
	}
	return result, err
}
