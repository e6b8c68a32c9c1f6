package capture

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds what the code depends on in its surroundings: Colab, Kaggle and the Jupyter kernel.

// findHosted returns nil unless the code names a Colab or Kaggle module that was loaded.
func findHosted(code *userCode) *schemas.Hosted {
	hosted := &schemas.Hosted{}
	for _, module := range frameworks.HostedModules {
		file, lastWord := code.process.Modules[module], module[strings.LastIndexByte(module, '.')+1:]
		if file != "" && !code.has(file) && code.words[lastWord] {
			hosted.Modules = append(hosted.Modules, module)
		}
	}
	if hosted.Modules == nil {
		return nil
	}
	for _, call := range slices.Sorted(maps.Keys(code.reads.uploads)) {
		hosted.Uploads = append(hosted.Uploads, slices.Clone(code.reads.uploads[call]))
	}
	return hosted
}

// secretNotes warns of what capture cannot mask.
func secretNotes(code *userCode, hosted *schemas.Hosted) []schemas.Note {
	if hosted == nil || !code.words["userdata"] && !code.words["get_secret"] {
		return nil
	}
	const text = "reprobox does not know the values of your Colab or Kaggle secrets, so it may not mask them. " +
		"If the code prints a secret, look for it with `reprobox inspect`."
	return []schemas.Note{{Kind: "secrets", Text: text}}
}

// isDriveRoot reports whether a folder is the root of a Google Drive or is just above one, such as /content.
// Code names these folders when it builds its paths, but they contain all of a person's files.
func isDriveRoot(folder string) bool {
	if slices.Contains(frameworks.DriveRoots, filepath.Base(folder)) || isDriveMount(folder) {
		return true
	}
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() && isDriveMount(filepath.Join(folder, entry.Name()))
	})
}

func isDriveMount(folder string) bool {
	return slices.ContainsFunc(frameworks.DriveRoots, func(name string) bool { return isDir(filepath.Join(folder, name)) })
}

// mayHaveKernel reports whether a replay could start a kernel like the one that the cells ran in.
func mayHaveKernel(code *userCode, dists map[string]*site.Dist) bool {
	inCells := code.session.Source.Kind != schemas.SourceCommand && code.session.Source.Kind != schemas.SourceBlock
	return inCells && dists[frameworks.KernelPackage] != nil && code.process.Modules[frameworks.KernelPackage] != ""
}

// failsInKernel reports whether a failure passes through the kernel's own code, or comes from a cell with a magic that needs a kernel.
func failsInKernel(code *userCode, failure *schemas.Failure) bool {
	for _, stack := range failure.Stacks() {
		if slices.ContainsFunc(stack, func(frame schemas.Frame) bool { return frameworks.InKernel.MatchString(frame.File) }) {
			return true
		}
	}
	cell := code.outlines.of(code.session.Cells[failure.Cell-1].Code)
	return slices.ContainsFunc(cell.Magics, func(magic pysource.Magic) bool {
		if !strings.HasSuffix(magic.Method, "_magic") || len(magic.Args) < 2 || !python.Lists().NeedsKernel(magic.Args[0], magic.Args[1]) {
			return false
		}
		failsItself := len(failure.Frames) > 0 && strings.Contains(failure.Frames[0].Code, cell.Text(magic.Span))
		return failsItself || !slices.Contains(python.Lists().KernelMagics, magic.Args[0])
	})
}

// kernelModules returns the extra modules that a replay in a kernel imports: the kernel, and the extensions that the cells load.
func kernelModules(code *userCode, cell int) []string {
	modules := []string{frameworks.KernelPackage}
	for _, each := range code.session.Cells[:cell] {
		for _, magic := range code.outlines.of(each.Code).Magics {
			if len(magic.Args) == 2 && strings.HasSuffix(magic.Args[0], "load_ext") {
				modules = append(modules, strings.TrimSpace(magic.Args[1]))
			}
		}
	}
	return modules
}

// withKernel returns a copy of a description that asks for a kernel. packages is the unmasked freeze for a replay in a kernel.
func withKernel(d schemas.Description, packages []schemas.Package) schemas.Description {
	d.Kernel, d.Packages = true, slices.Clone(d.Packages)
	for i, p := range packages {
		d.Packages[i].Use, d.Packages[i].Requires = p.Use, p.Requires
	}
	return d
}
