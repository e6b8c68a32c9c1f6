package target

import (
	"slices"
	"strings"
	"testing"
)

// flagsOf returns the part of a container's command that follows the flags common to all containers.
func flagsOf(t *Target) string {
	return strings.Join(t.command[len((&container{}).command())-3:len(t.command)-2], " ")
}

func TestAContainerGetsItsGPUsWhereAsked(t *testing.T) {
	for address, want := range map[string][2]string{
		"docker://python:3.12":                       {"python:3.12", "--gpus=all python:3.12"},
		"docker://a/b@sha256:1?gpus=2&privileged":    {"--gpus=2 --privileged a/b@sha256:1", "--gpus=2 --privileged a/b@sha256:1"},
		"podman://a?memory=8g":                       {"--memory=8g a", "--memory=8g --device=nvidia.com/gpu=all a"},
		"podman://a?gpus=0,1":                        {"--device=nvidia.com/gpu=0 --device=nvidia.com/gpu=1 a", "--device=nvidia.com/gpu=0 --device=nvidia.com/gpu=1 a"},
		"docker://a?device=/dev/kfd&device=/dev/dri": {"--device=/dev/kfd --device=/dev/dri a", "--device=/dev/kfd --device=/dev/dri a"},
	} {
		parsed, err := Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]string{flagsOf(parsed), flagsOf(parsed.WithGPUs())}; got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestEachImageHasACacheOfItsOwn(t *testing.T) {
	volume := func(address string) string {
		parsed, _ := Parse(address)
		return parsed.command[slices.IndexFunc(parsed.command, func(word string) bool { return strings.HasPrefix(word, "--volume") })]
	}
	if volume("docker://a") != volume("docker://a?gpus=all") || volume("docker://a") == volume("docker://b") {
		t.Errorf("got %s, %s and %s", volume("docker://a"), volume("docker://a?gpus=all"), volume("docker://b"))
	}
}

func TestInvalidAddressesAreRejected(t *testing.T) {
	for _, address := range []string{"docker://", "docker://--privileged", "podman://a b", "docker://a?v=/:/host", "docker", "slurm"} {
		if _, err := Parse(address); err == nil {
			t.Errorf("%s was accepted", address)
		}
	}
}
