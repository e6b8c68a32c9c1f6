// Package doctor checks that this machine has what a replay needs, and suggests a fix for anything that is missing.
package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/schemas"
)

func ok(name, detail string) schemas.Finding {
	return schemas.Finding{Name: name, Status: schemas.ProbeOK, Detail: detail}
}

func absent(name, detail, fix string) schemas.Finding {
	return schemas.Finding{Name: name, Status: schemas.ProbeAbsent, Detail: detail, Fix: fix}
}

func failed(name string, err error, fix string) schemas.Finding {
	return schemas.Finding{Name: name, Status: schemas.ProbeFailed, Detail: err.Error(), Fix: fix}
}

// Run runs every check.
func Run(ctx context.Context) (schemas.Checkup, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return schemas.Checkup{}, err
	}
	defer manager.Trim(ctx)
	needed := []schemas.Finding{pythons(ctx, manager), uv(ctx, manager), index(ctx, manager), diskSpace(), checkSandbox(), environment(ctx, manager)}
	machine := host.Hardware(ctx)
	return schemas.Checkup{
		Ready:       !slices.ContainsFunc(needed, func(f schemas.Finding) bool { return f.Status != schemas.ProbeOK }),
		Checks:      slices.Concat(needed, []schemas.Finding{images(), gpus(machine)}, kernel(ctx, manager, machine), []schemas.Finding{ssh(ctx), slurm(ctx)}),
		Fingerprint: machine,
	}, ctx.Err()
}

func outputOf(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	text := strings.Join(strings.Fields(string(out)), " ")
	if err != nil {
		return "", fmt.Errorf("%s: %w %s", program, err, text)
	}
	return text, nil
}

func pythons(ctx context.Context, manager *pyenv.Manager) schemas.Finding {
	minors := pyenv.Installed()
	if python, err := manager.FindPython(ctx, ""); err == nil && !slices.Contains(minors, pyenv.Minor(python.Version)) {
		minors = append(minors, pyenv.Minor(python.Version))
	}
	if minors == nil {
		return absent("Python", "none was found on PATH, in pyenv or in conda", "Install Python 3.8 or later.")
	}
	return ok("Python", strings.Join(minors, ", ")+"; uv downloads other versions as needed, if it can reach GitHub")
}

func uv(ctx context.Context, manager *pyenv.Manager) schemas.Finding {
	path, err := manager.UV(ctx)
	var version string
	if err == nil {
		version, err = outputOf(ctx, path, "--version")
	}
	if err != nil {
		return failed("uv", err, "Run `pip install uv`, or set REPROBOX_UV to its path.")
	}
	return ok("uv", version+", at "+path)
}

const indexFix = "Check the network, or set your mirror in UV_DEFAULT_INDEX or pip.conf. For a private certificate authority, set SSL_CERT_FILE."

func index(ctx context.Context, manager *pyenv.Manager) schemas.Finding {
	sources, err := manager.Sources(ctx)
	if err != nil {
		return failed("index", err, indexFix)
	}
	releases, err := sources.Releases(ctx, pyenv.SmallPackage)
	if err != nil {
		return failed("index", err, indexFix)
	}
	var names []string
	for _, each := range slices.Concat(sources.Indexes, sources.FindLinks) {
		names = append(names, pyenv.WithoutCredentials(each))
	}
	detail := strings.Join(names, ", ") + " is reachable"
	if len(releases) > 0 && releases[0].Uploaded.IsZero() {
		detail += ", but has no upload dates, so the dependencies of old releases are found by trial and error"
	}
	return ok("index", strings.Join(append([]string{detail}, manager.Skipped()...), ". "))
}

func diskSpace() schemas.Finding {
	const fix = "Free disk space with `reprobox cache prune`, or move the cache with REPROBOX_CACHE."
	cache, err := dirs.Cache()
	if err == nil {
		err = os.MkdirAll(cache, 0o755)
	}
	var usage *disk.UsageStat
	if err == nil {
		usage, err = disk.Usage(cache)
	}
	if err != nil {
		return failed("cache", err, fix)
	}
	detail := humanize.Bytes(usage.Free) + " free in " + cache
	if usage.Free < 2e9 { // one TensorFlow environment, while it is unpacked
		return absent("cache", "only "+detail, fix)
	}
	return ok("cache", detail)
}

func checkSandbox() schemas.Finding {
	mechanism, err := sandbox.Best()
	switch {
	case err != nil:
		return failed("isolation", err, "Unset REPROBOX_SANDBOX.")
	case mechanism.Complete():
		return ok("isolation", strings.TrimSuffix(mechanism.Name+"; "+mechanism.FallbackReason, "; "))
	}
	kind := map[string]string{sandbox.Landlock: "partial", sandbox.None: "none"}[mechanism.Name]
	return absent("isolation", kind+", so only bundles signed by a key that you trust will run: "+mechanism.FallbackReason, mechanism.Fix())
}

func images() schemas.Finding {
	const needs = "--image needs bubblewrap: "
	switch mechanism, _ := sandbox.Best(); {
	case !mechanism.Complete():
		return absent("images", needs+mechanism.FallbackReason, "") // the sandbox check prints the fix
	case mechanism.Name != sandbox.Bubblewrap:
		return absent("images", needs+mechanism.FallbackReason, mechanism.Fix())
	}
	return ok("images", "--image works, with no container engine")
}

func gpus(machine schemas.Fingerprint) schemas.Finding {
	if probe := host.FailedGPUProbe(machine); probe != nil {
		return schemas.Finding{Name: "GPU", Status: schemas.ProbeFailed, Detail: probe.Detail, Fix: "Install or repair the driver, and reboot if it was just upgraded."}
	}
	if len(machine.Devices) == 0 {
		return absent("GPU", "none", "To replay GPU bugs, use --on ssh://HOST or --on slurm://PARTITION?gres=gpu:1.")
	}
	detail := host.Devices(machine)
	if driver := machine.Driver.NVIDIA + machine.Driver.AMD; driver != "" {
		detail += ", driver " + driver
	}
	return ok("GPU", detail)
}

func ssh(ctx context.Context) schemas.Finding {
	version, err := outputOf(ctx, "ssh", "-V")
	if err != nil {
		return absent("ssh", "not on PATH", "For --on ssh://, install the OpenSSH client.")
	}
	return ok("ssh", version)
}

func slurm(ctx context.Context) schemas.Finding {
	if _, err := exec.LookPath("srun"); err != nil {
		return absent("Slurm", "srun is not on PATH", "For --on slurm://, run reprobox on the cluster's login node.")
	}
	partitions, err := outputOf(ctx, "sinfo", "--noheader", "--format=%R (%G)")
	if err != nil {
		return failed("Slurm", err, "Load the cluster's Slurm module, or set SLURM_CONF.")
	}
	return ok("Slurm", "partitions "+strings.ReplaceAll(partitions, " ((null))", ""))
}
