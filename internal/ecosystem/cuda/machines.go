package cuda

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/schemas"
)

// This file says which drivers and cards run a build.

// FirstDriver returns the oldest driver that runs a version of CUDA, or zero if that is unknown.
// Only the major version matters, because of CUDA's minor version compatibility.
func FirstDriver(toolkit string) int {
	return map[int]int{10: 410, 11: 450, 12: 525, 13: 580}[Major(toolkit)]
}

// Cards returns a machine's devices of one vendor.
func Cards(machine schemas.Fingerprint, vendor string) []schemas.Device {
	return slices.DeleteFunc(slices.Clone(machine.Devices), func(d schemas.Device) bool { return d.Vendor != vendor })
}

// Build describes compiled CUDA code, as far as that decides which drivers and cards can run it.
type Build struct {
	// Toolkit is a version of CUDA.
	Toolkit string
	// Torch is the release, for a PyTorch build. Those builds support fewer cards than their toolkit does, and no newer ones.
	Torch string
}

// capabilities returns the oldest compute capability that a build runs on, and the first that is too new, or "".
func (b Build) capabilities() (oldest, tooNew string) {
	from := func(version, first string) bool { return pep440.Compare(pep440.Series(version, 2), first) >= 0 }
	oldest = cmp.Or(map[int]string{10: "3.0", 11: "3.5", 12: "5.0"}[Major(b.Toolkit)], "7.5")
	switch {
	case b.Torch == "":
	case !from(b.Toolkit, "11.0"):
		tooNew = "8.0"
	case !from(b.Toolkit, "11.8"):
		tooNew = "9.0"
	case !from(b.Toolkit, "12.8"):
		tooNew = "10.0"
	case from(b.Torch, "2.11") || !from(b.Torch, "2.8"):
		oldest = "7.5"
	case Major(b.Toolkit) == 12:
		oldest = "7.0"
	}
	return oldest, tooNew
}

// Incompatibility says why none of a machine's NVIDIA cards can run a build. It returns "" if one can, if that is not known, or if there is no card.
func (b Build) Incompatibility(machine schemas.Fingerprint) string {
	cards := Cards(machine, "nvidia")
	if len(cards) == 0 || FirstDriver(b.Toolkit) == 0 {
		return ""
	}
	if driver := machine.Driver.NVIDIA; Major(driver) > 0 && Major(driver) < FirstDriver(b.Toolkit) {
		return fmt.Sprintf("CUDA %d needs driver %d, and this machine has %s", Major(b.Toolkit), FirstDriver(b.Toolkit), driver)
	}
	oldest, tooNew := b.capabilities()
	runs := func(card schemas.Device) bool {
		return card.Capability == "" || pep440.Compare(card.Capability, oldest) >= 0 && (tooNew == "" || pep440.Compare(card.Capability, tooNew) < 0)
	}
	if slices.ContainsFunc(cards, runs) {
		return ""
	}
	return fmt.Sprintf("its CUDA %s build has no code for the %s (compute capability %s)", pep440.Series(b.Toolkit, 2), cards[0].Name, cards[0].Capability)
}

var torchLabel = regexp.MustCompile(`^cu(\d+)(\d)$`)

// OfLabel returns the CUDA version of a build label, such as 12.8 for cu128, or "".
func OfLabel(label string) string {
	if parts := torchLabel.FindStringSubmatch(label); parts != nil {
		return parts[1] + "." + parts[2]
	}
	return ""
}
