package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

var (
	abiText = regexp.MustCompile(`numpy\.\w+ size changed|compiled using NumPy 1\.x|_ARRAY_API not found|` +
		`numpy\._?core\.\w+ failed to import|compiled against (API|ABI) version`)
	abiConsequence = regexp.MustCompile(`Numpy is not available|(?m)^(ImportError|SystemError)|Unable to convert function return value`)
)

func numpyABI(f Facts) *schemas.Diagnosis {
	evidence := lineWith(abiText, f.errorText())
	if evidence == "" && abiConsequence.MatchString(f.errorText()) {
		evidence = lineWith(abiText, f.Logs)
	}
	numpy := f.used("numpy")
	if evidence == "" || numpy == nil {
		return nil
	}
	culprit := "A compiled package"
	for _, frame := range slices.Backward(f.Failure.Frames) {
		top, _, _ := strings.Cut(frame.File, "/")
		at := slices.IndexFunc(f.Packages, func(p schemas.Package) bool { return p.Name != "numpy" && site.Provides(p.Modules, top) })
		if at >= 0 {
			culprit = f.Packages[at].Name + " " + f.Packages[at].Version
			break
		}
	}
	next := "Upgrade numpy, then restart Python."
	if v, ok := numbers(numpy.Version); ok && v[0] >= 2 {
		next = `Upgrade that package, or install "numpy<2", then restart Python.`
	}
	return &schemas.Diagnosis{
		ID: "numpy-abi", Summary: fmt.Sprintf("%s was built for a different version of numpy than the installed %s.", culprit, numpy.Version),
		Evidence: []string{evidence}, Next: next,
	}
}

func kerasMismatch(f Facts) *schemas.Diagnosis {
	tensorflow := f.used(frameworks.Released("tensorflow")...)
	otherBackend := slices.ContainsFunc(f.Fingerprint.Frameworks, func(w schemas.Framework) bool {
		return w.Name == "keras" && w.Details["backend"] != "" && w.Details["backend"] != "tensorflow"
	})
	if tensorflow == nil || !f.involves("keras", "tf_keras") {
		return nil
	}
	tf, tfOK := numbers(tensorflow.Version)
	for _, name := range []string{"keras", "tf-keras"} {
		keras := f.used(name)
		if keras == nil || name == "keras" && otherBackend {
			continue
		}
		k, ok := numbers(keras.Version)
		// Keras is a separate package from TensorFlow 2.6 on. Their versions match up to 2.15, and TensorFlow 2.16 and later use Keras 3.
		if !ok || !tfOK || tf[0] != 2 || tf[1] < 6 {
			continue
		}
		wanted := fmt.Sprintf("%s==2.%d.*", name, tf[1])
		compatible := k[0] == 2 && k[1] == tf[1]
		if name == "keras" && tf[1] >= 16 {
			wanted, compatible = "keras>=3", k[0] >= 3
		}
		if !compatible {
			return &schemas.Diagnosis{
				ID: "keras-mismatch", Summary: fmt.Sprintf("%s %s is not compatible with TensorFlow %s.", name, keras.Version, tensorflow.Version),
				Evidence: []string{fmt.Sprintf("TensorFlow 2.%d needs %s", tf[1], wanted)},
				Next:     fmt.Sprintf(`Install "%s", then restart Python.`, wanted),
			}
		}
	}
	return nil
}

func staleImport(f Facts) *schemas.Diagnosis {
	var names, evidence []string
	for _, p := range f.Packages {
		if p.Installed != "" && (p.Use == schemas.Imported || f.involves(p.Modules...)) {
			names = append(names, p.Name)
			evidence = append(evidence, fmt.Sprintf("%s %s was imported, and %s is now on disk", p.Name, p.Version, p.Installed))
		}
	}
	if names == nil {
		return nil
	}
	return &schemas.Diagnosis{
		ID: "stale-import", Summary: strings.Join(names, ", ") + " changed on disk after being imported, so the process may mix two versions.",
		Evidence: evidence, Next: "Restart the kernel and run the cells again.",
	}
}

var fatalCheck = regexp.MustCompile(`Check failed|^F |failed assertion|Non-OK-status`)

func metalCheck(f Facts) *schemas.Diagnosis {
	// TensorFlow loads the plugin automatically, so an installed plugin is always in use.
	at := slices.IndexFunc(f.Packages, func(p schemas.Package) bool { return p.Name == "tensorflow-metal" })
	if at < 0 || f.Failure.Kind != schemas.Death || !fatalCheck.MatchString(f.Failure.Message) ||
		f.used(frameworks.Released("tensorflow")...) == nil || f.Fingerprint.OS.Family != "darwin" {
		return nil
	}
	return &schemas.Diagnosis{
		ID: "metal-check", Summary: "A fatal check failed in TensorFlow with Apple's Metal plugin installed.",
		Evidence: []string{f.Failure.Message, "tensorflow-metal " + f.Packages[at].Version},
		Next:     `Run tf.config.set_visible_devices([], "GPU") before the rest of the code. If the code then works, the bug is in the plugin: report it to Apple.`,
	}
}
