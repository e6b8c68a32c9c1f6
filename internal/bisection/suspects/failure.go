package suspects

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file works out which packages a failure points at.

var (
	moduleInMessage = regexp.MustCompile(`(?:from|module) '([\w.]+)'`)
	dottedInMessage = regexp.MustCompile(`\b[A-Za-z]\w+(?:\.[A-Za-z_]\w+)+`)
)

// namedBy returns the owners of the modules, the classes and the functions that a failure's message names.
func namedBy(code *trial.Code) []string {
	failure := &code.Failure
	var names []string
	if module := failure.MissingModule; module != "" {
		names = append(names, provider(code, module))
	}
	for _, parts := range moduleInMessage.FindAllStringSubmatch(failure.Message, -1) {
		names = append(names, ownerOrPython(code, parts[1]))
	}
	for _, definition := range failure.Definitions {
		// A message that is just a name reports what was not found, and a package that still has that name is not to blame.
		if definition.Name == failure.Message {
			continue
		}
		for i, file := range definition.Files {
			// Every class has some base in the standard library.
			if name := ownerOrPython(code, guess.ModuleOf(file)); name != frameworks.Python || i == 0 {
				names = append(names, name)
			}
		}
	}
	first, _, _ := strings.Cut(failure.Message, "\n")
	for _, dotted := range dottedInMessage.FindAllString(first, -1) {
		names = append(names, Owner(code, dotted))
	}
	return names
}

var titleAndVersion = regexp.MustCompile(`\b([A-Za-z][\w-]+) v?\d+\.\d`)

// mentionedBy returns the packages that a message names in passing: with a version, as in "removed in NumPy 2.0",
// or in its advice, as in "use np.asarray".
func mentionedBy(code *trial.Code) (names []string) {
	for _, parts := range titleAndVersion.FindAllStringSubmatch(code.Failure.Message, -1) {
		names = append(names, Owner(code, strings.ToLower(parts[1])))
	}
	for _, dotted := range dottedInMessage.FindAllString(code.Failure.Message, -1) {
		first, _, _ := strings.Cut(dotted, ".")
		names = append(names, Owner(code, frameworks.Unalias(first)))
	}
	return names
}

// InMessage reports whether a failure's message names a package, or one of its modules, classes or functions.
func InMessage(code *trial.Code, name string) bool {
	return slices.Contains(namedBy(code), name) || slices.Contains(mentionedBy(code), name)
}

// provider returns the package that provides a module, in this release or in others. That may be Python.
func provider(code *trial.Code, module string) string {
	if frameworks.PythonWith(module) != "" {
		return frameworks.Python
	}
	if p := code.Package(frameworks.FormerProvider(module)); p != nil && pep508.Pinnable(p.Name, p.Version) {
		return p.Name
	}
	return Owner(code, module)
}

// ownerOrPython is Owner, but returns Python for a module that belongs neither to a package nor to the user.
func ownerOrPython(code *trial.Code, module string) string {
	top, _, _ := strings.Cut(module, ".")
	isPackages := slices.ContainsFunc(code.Packages, func(p schemas.Package) bool {
		return slices.ContainsFunc(p.Modules, func(other string) bool { return other == top || strings.HasPrefix(other, top+".") })
	})
	isUsers := top == "__main__" || slices.ContainsFunc(code.Files, func(file schemas.File) bool {
		return slices.Contains(strings.Split(strings.TrimSuffix(file.Path, ".py"), "/"), top)
	})
	if isPackages || isUsers || !plainName.MatchString(top) {
		return Owner(code, module)
	}
	return frameworks.Python
}

var plainName = regexp.MustCompile(`^\w+$`)

// InTraceback returns the packages in a failure's traceback and in those of its causes, the innermost first.
func InTraceback(code *trial.Code) (names []string) {
	for _, stack := range code.Failure.Stacks() {
		for _, frame := range slices.Backward(stack) {
			if name := ownerOfFrame(code, frame); name != "" && !trial.IsUsers(frame) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// pointedAt returns the packages that the message names, those in the traceback, and those of the failing statement's objects.
func pointedAt(code *trial.Code) []string {
	callers, frames := splitAtUser(code.Failure.Frames)
	for _, cause := range code.Failure.Causes {
		above, rest := splitAtUser(cause.Frames)
		callers, frames = slices.Concat(above, callers), slices.Concat(rest, frames)
	}
	// Frames of helper packages, such as decorators, appear between those of the libraries that matter.
	var libraries, helpers []string
	var statement string
	for _, frame := range slices.Backward(frames) {
		if trial.IsUsers(frame) {
			statement += " " + frame.Code
			continue
		}
		switch name := ownerOfFrame(code, frame); {
		case name == "":
		case code.Package(name).Use == schemas.Imported || frameworks.Of(name).Influential:
			libraries = append(libraries, name)
		default:
			helpers = append(helpers, name)
		}
	}
	names := slices.Concat(namedBy(code), libraries, helpers)
	if last := len(frames) - 1; last >= 0 && !trial.IsUsers(frames[last]) {
		names = append(names, ownerOrPython(code, guess.ModuleOf(frames[last].File)))
	}
	names = append(names, mentionedBy(code)...)
	if code.Symptom != nil {
		statement += " " + code.Cells[len(code.Cells)-1].Code + " " + code.Symptom.Subject
	}
	words := pysource.Words(statement)
	for _, variable := range code.Variables {
		if library, _, qualified := strings.Cut(variable.Type, "."); qualified && slices.Contains(words, variable.Name) {
			names = append(names, Owner(code, library))
		}
	}
	for _, word := range words {
		names = append(names, Owner(code, frameworks.Unalias(word)))
	}
	for _, frame := range slices.Backward(callers) {
		if name := ownerOfFrame(code, frame); name != "" && code.Package(name).Use == schemas.Imported { // skips the kernel's own packages
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// splitAtUser separates the library frames that only lead to the user's code, such as Hydra's and pytest's, from the rest of a stack.
func splitAtUser(stack []schemas.Frame) (callers, rest []schemas.Frame) {
	for i, frame := range stack {
		if !trial.IsUsers(frame) && slices.ContainsFunc(stack[i:], trial.IsUsers) {
			callers = append(callers, frame)
		} else {
			rest = append(rest, frame)
		}
	}
	return callers, rest
}

func ownerOfFrame(code *trial.Code, frame schemas.Frame) string {
	return Owner(code, guess.ModuleOf(frame.File))
}

// Owner returns the package that a name or a module belongs to, if the code used that package and it can come from an index.
func Owner(code *trial.Code, name string) string {
	for _, p := range code.Packages {
		if (p.Name == name || site.Provides(p.Modules, name)) && p.Use != "" && p.BundledIn == "" && pep508.Pinnable(p.Name, p.Version) {
			return p.Name
		}
	}
	return ""
}

// DoesNotParse reports whether the failure is a syntax error in the user's own code, which no package can affect.
func DoesNotParse(failure *schemas.Failure) bool {
	isLibrarys := func(frame schemas.Frame) bool { return !trial.IsUsers(frame) }
	evaluated := slices.ContainsFunc(failure.Frames, func(frame schemas.Frame) bool { return evaluates.MatchString(frame.Code) })
	return slices.Contains([]string{"SyntaxError", "IndentationError", "TabError"}, failure.Type) && !slices.ContainsFunc(failure.Frames, isLibrarys) && !evaluated
}

var evaluates = regexp.MustCompile(`\b(eval|exec|compile)\(`)

// IsMissingAttributeOf reports whether the failure is a missing attribute in one of the package's own modules.
func IsMissingAttributeOf(code *trial.Code, name string) bool {
	parts := moduleInMessage.FindStringSubmatch(code.Failure.Message)
	return code.Failure.Type == "AttributeError" && parts != nil && Owner(code, parts[1]) == name
}
