// Package host fingerprints the machine. Each probe has a time limit. A probe that fails is recorded as failed, never as absent hardware.
package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/reprobox/reprobox/schemas"
)

// machine is what the probes look at.
type machine struct {
	goos   string
	files  fs.FS
	getenv func(string) string
	run    func(ctx context.Context, name string, args ...string) (string, error)
	limit  time.Duration
}

// A probe fills in its own fields of a fingerprint, and returns the devices that it found.
type probe struct {
	name    string
	collect func(context.Context, machine, *schemas.Fingerprint) ([]schemas.Device, error)
}

var errAbsent = errors.New("absent")

// Hardware describes the machine without its build tools.
func Hardware(ctx context.Context) schemas.Fingerprint { return local().fingerprint(ctx, hardware()) }

// HardwareAndTools describes the machine including its build tools, which the frameworks' issue templates ask for.
func HardwareAndTools(ctx context.Context) schemas.Fingerprint {
	return local().fingerprint(ctx, append(hardware(), probe{"tools", tools}))
}

func hardware() []probe {
	return []probe{{"os", system}, {"cpu", processor}, {"image", image}, {"nvidia", nvidia}, {"amd", amd}, {"apple", apple}, {"tpu", tpu}}
}

func local() machine {
	return machine{goos: runtime.GOOS, files: os.DirFS("/"), getenv: os.Getenv, run: run, limit: 5 * time.Second}
}

func (m machine) fingerprint(ctx context.Context, probes []probe) schemas.Fingerprint {
	ctx, cancel := context.WithTimeout(ctx, m.limit)
	defer cancel()
	type finding struct {
		part    schemas.Fingerprint
		devices []schemas.Device
		err     error
	}
	findings := make([]chan finding, len(probes))
	for i, p := range probes {
		findings[i] = make(chan finding, 1)
		go func() {
			var f finding
			f.devices, f.err = p.collect(ctx, m, &f.part)
			findings[i] <- f
		}()
	}
	// A process or a read that is stuck in a hung driver cannot be killed, so it is abandoned.
	overdue, stop := context.WithTimeout(context.Background(), m.limit+time.Second)
	defer stop()
	whole := schemas.Fingerprint{OS: schemas.OS{Family: m.goos, Arch: runtime.GOARCH}, Devices: []schemas.Device{}}
	for i, p := range probes {
		f := finding{err: fmt.Errorf("timed out after %s", m.limit)}
		select {
		case f = <-findings[i]:
		case <-overdue.Done():
			if len(findings[i]) > 0 {
				f = <-findings[i]
			}
		}
		merge(&whole, f.part)
		whole.Devices = append(whole.Devices, f.devices...)
		whole.Probes = append(whole.Probes, outcome(p.name, f.err))
	}
	return whole
}

func outcome(name string, err error) schemas.Probe {
	switch {
	case err == nil:
		return schemas.Probe{Name: name, Status: schemas.ProbeOK}
	case errors.Is(err, errAbsent):
		return schemas.Probe{Name: name, Status: schemas.ProbeAbsent}
	}
	return schemas.Probe{Name: name, Status: schemas.ProbeFailed, Detail: err.Error()}
}

func merge(whole *schemas.Fingerprint, part schemas.Fingerprint) {
	whole.OS = cmp.Or(part.OS, whole.OS)
	if part.CPU.Cores != 0 {
		whole.CPU = part.CPU
	}
	if part.Tools != nil {
		whole.Tools = part.Tools
	}
	whole.MemoryBytes = cmp.Or(part.MemoryBytes, whole.MemoryBytes)
	whole.Container = cmp.Or(part.Container, whole.Container)
	whole.Image = cmp.Or(part.Image, whole.Image)
	whole.Driver = schemas.Driver{
		NVIDIA: cmp.Or(part.Driver.NVIDIA, whole.Driver.NVIDIA),
		CUDA:   cmp.Or(part.Driver.CUDA, whole.Driver.CUDA),
		AMD:    cmp.Or(part.Driver.AMD, whole.Driver.AMD),
	}
}

func run(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 200*time.Millisecond
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return "", errAbsent
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("%s timed out", name)
	case err != nil:
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stdout.String()+stderr.String()), "\n")
		return "", fmt.Errorf("%s: %s", name, cmp.Or(firstLine, err.Error()))
	}
	return stdout.String(), nil
}

// text returns a file's content, or "" for one that cannot be read.
func (m machine) text(name string) string {
	data, _ := fs.ReadFile(m.files, name)
	return strings.TrimSpace(string(data))
}

func (m machine) exists(name string) bool {
	_, err := fs.Stat(m.files, name)
	return err == nil
}

// field returns the value of a "key value", "key=value" or "key: value" line.
func field(text, key string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, key); ok && strings.IndexAny(value, " =:\t") == 0 {
			return strings.Trim(value, " =:\t\"\r\n")
		}
	}
	return ""
}
