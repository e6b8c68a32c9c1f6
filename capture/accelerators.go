package capture

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file finds a framework's accelerator packages among the installed ones. What the process
// had loaded does not tell: XLA starts its compiler by path, and a crash may come before any is seen.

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

// unseenAccelerators returns the plugins of the frameworks that are needed. After a death it adds NVIDIA's
// wheels that were installed by hand for a TensorFlow that declares none.
func unseenAccelerators(graph site.Graph, needed site.Closure, code *userCode) (names []string) {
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
