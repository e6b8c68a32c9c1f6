package cuda

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestNearest(t *testing.T) {
	versions := []string{"8.5.0.96", "8.6.0.163", "8.9.2.26", "8.9.6.50", "9.1.0.70", "9.10.0.56"}
	for wanted, want := range map[string]string{
		"8.1": "8.5.0.96", "8.6.0": "8.6.0.163", "8.9": "8.9.6.50", "8.9.4": "8.9.6.50", "8.9.7": "8.9.6.50", "8": "8.9.6.50", "9.1": "9.1.0.70", "7.6": "", "": "",
	} {
		if got := Nearest(versions, wanted); got != want {
			t.Errorf("for %q got %q, want %q", wanted, got, want)
		}
	}
}

func TestWheelsAreNamedForTheirCUDA(t *testing.T) {
	got := []string{Runtime.Wheel("11.8"), Runtime.Wheel("13.0.96"), CuDNNPart.Wheel("13.0")}
	if want := "nvidia-cuda-runtime-cu11 nvidia-cuda-runtime nvidia-cudnn-cu13"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if stack := StackOf(map[string]string{got[1]: "13.0.96", got[2]: "9.19.0.56", "nvidia-cudnn-frontend": "1.0"}); stack != (Stack{"13.0.96", "9.19.0.56"}) {
		t.Errorf("got %v", stack)
	}
}

func TestObstacle(t *testing.T) {
	for _, c := range []struct {
		build                    Build
		driver, capability, want string
	}{
		{Build{Toolkit: "13.0"}, "550.54.15", "9.0", "needs driver 580"},
		{Build{Toolkit: "13.0"}, "580.65.06", "7.0", "no code"},
		{Build{Toolkit: "12.9"}, "525.60.13", "7.0", ""},
		{Build{Toolkit: "11.8"}, "580.65.06", "12.0", ""},
		{Build{Toolkit: "12.8", Torch: "2.10.0"}, "570.86.10", "7.0", ""},
		{Build{Toolkit: "12.8", Torch: "2.7.1"}, "570.86.10", "7.0", "no code"},
		{Build{Toolkit: "12.6", Torch: "2.7.1"}, "570.86.10", "7.0", ""},
		{Build{Toolkit: "12.8", Torch: "2.11.0"}, "570.86.10", "7.0", "no code"},
		{Build{Toolkit: "12.8", Torch: "2.8.0"}, "570.86.10", "6.1", "no code"},
		{Build{Toolkit: "12.6", Torch: "2.8.0"}, "570.86.10", "12.0", "no code"},
		{Build{Toolkit: "11.7", Torch: "2.0.1"}, "570.86.10", "9.0", "no code"},
		{Build{Toolkit: "13.0"}, "", "", ""},
	} {
		machine := schemas.Fingerprint{Driver: schemas.Driver{NVIDIA: c.driver}, Devices: []schemas.Device{{Vendor: "nvidia", Capability: c.capability}}}
		if got := c.build.Incompatibility(machine); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%v on %s and %s: got %q, want %q", c.build, c.driver, c.capability, got, c.want)
		}
	}
}
