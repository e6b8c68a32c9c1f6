package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/host"
)

// Whole returns the full report of a bundle. If form names a project, the report uses the headings of that project's bug form.
func Whole(s Subject, form string) (Document, error) {
	one := func(block Block) []Block { return []Block{block} }
	heading := func(text string) []Block { return one(Block{Heading: text}) }
	result, searches := s.findings()
	running, bundle := s.circumstances()
	story := slices.Concat(one(s.answers()), result, s.failure())
	after := slices.Concat(running, s.replay())
	details := slices.Concat(searches, s.logs(), one(s.shapes()), one(bundle))
	all := slices.Concat(story, s.code(), after, details)
	d := Document{Title: Title(s.Inspection)}
	switch form {
	case "":
		d.Blocks = slices.Concat(all, s.machine())
	case "pytorch":
		d.Blocks = slices.Concat(heading("🐛 Describe the bug"), all, heading("Versions"), one(Block{Code: s.torchEnvironment()}), s.machine())
	case "jax":
		d.Blocks = slices.Concat(heading("Description"), all, heading("System info (python version, jaxlib version, accelerator, etc.)"), one(Block{Code: s.jaxEnvironment()}), s.machine())
	case "tensorflow":
		for _, field := range s.tensorflowFields() {
			d.Blocks = append(d.Blocks, Block{Heading: field[0]}, Block{Code: cmp.Or(field[1], "none")})
		}
		d.Blocks = slices.Concat(d.Blocks, heading("Current behavior?"), story, after, heading("Standalone code to reproduce the issue"), s.code(),
			heading("Relevant log output"), details, s.machine())
	default:
		return d, fmt.Errorf("--form must be tensorflow, pytorch or jax, not %q", form)
	}
	return d, nil
}

// tensorflowFields returns the headings of the short fields in TensorFlow's form, each with its answer.
func (s Subject) tensorflowFields() [][2]string {
	f, version, source, nightly := s.Fingerprint, "", "binary", "No"
	for _, p := range s.Packages {
		if p.Use != "" && slices.Contains(p.Modules, "tensorflow") {
			version = p.Name + " " + p.Version
			if p.Origin != nil {
				source = "source"
			}
			if frameworks.IsNightly(p.Name) {
				nightly = "Yes"
			}
		}
	}
	var built string
	for _, framework := range f.Frameworks {
		if framework.Name == "tensorflow" {
			version = join(", ", version, framework.Details["git_version"])
			built = labelled("built against", join("/", framework.BuiltCUDA, framework.BuiltCuDNN))
		}
	}
	return [][2]string{
		{"Issue type", "Bug"}, {"Have you reproduced the bug with TensorFlow Nightly?", nightly}, {"Source", source},
		{"TensorFlow version", version}, {"Custom code", "Yes"}, {"OS platform and distribution", join(" ", f.OS.Name, f.OS.Arch)},
		{"Mobile device", ""}, {"Python version", f.Python.Version}, {"Bazel version", f.Tools["bazel"]},
		{"GCC/compiler version", join(", ", labelled("gcc", f.Tools["gcc"]), labelled("clang", f.Tools["clang"]))},
		{"CUDA/cuDNN version", join("; ", labelled("loaded", join("/", host.Loaded(f, "cuda"), host.Loaded(f, "cudnn"))), built, labelled("driver", f.Driver.NVIDIA))},
		{"GPU model and memory", strings.Join(gpuLines(f), "\n")},
	}
}
