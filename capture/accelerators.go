package capture

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file finds a framework's accelerator packages among the installed packages.
// The list of loaded libraries is not enough: XLA starts its compiler by path, and the process may crash before any library is recorded.

// acceleratorExtras maps each framework to the extra that it was installed with.
func acceleratorExtras(dists map[string]*site.Dist) map[string]string {
	installed, extras := slices.Sorted(maps.Keys(dists)), map[string]string{}
	for _, name := range installed {
		if _, asked := frameworks.AcceleratedOf(name).ExtraAmong(installed); asked != "" {
			extras[name] = asked
		}
	}
	return extras
}

// implicitAccelerators returns the installed plugins of the needed frameworks.
// If the process died, it adds the NVIDIA wheels that were installed by hand for a TensorFlow that does not declare them.
func implicitAccelerators(graph site.Graph, needed site.Closure, code *userCode) (names []string) {
	installed := slices.Sorted(maps.Keys(graph.Dists))
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		for _, plugin := range frameworks.AcceleratedOf(name).PluginsAmong(installed) {
			names = append(names, plugin.Name)
		}
	}
	for _, framework := range code.process.Frameworks {
		if framework.Name != "tensorflow" || code.session.Done || code.session.Cells[len(code.session.Cells)-1].End != nil {
			continue
		}
		for _, name := range installed {
			if part, _, is := cuda.PartOf(name); is && name == part.Wheel(framework.BuiltCUDA) {
				names = append(names, name)
			}
		}
	}
	return names
}
