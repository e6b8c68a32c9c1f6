package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

var gridHead = []string{"machine", "device", "driver", "versions", "verdict"}

// grid returns a row for each run. Of the packages it shows those that the code imports or a run replaced.
func grid(runs []schemas.Replay, packages []schemas.Package) [][]string {
	shown := map[string]bool{}
	for _, p := range packages {
		if p.Use == schemas.Imported {
			shown[p.Name] = false
		}
	}
	for _, run := range runs {
		for _, requirement := range run.With {
			if parsed, ok := pep508.Parse(requirement); ok {
				shown[parsed.Name] = true
			}
		}
	}
	names := slices.Sorted(maps.Keys(shown))
	slices.SortStableFunc(names, func(a, b string) int {
		return map[[2]bool]int{{true, false}: -1, {false, true}: 1}[[2]bool{shown[a], shown[b]}]
	})
	var rows [][]string
	for _, run := range runs {
		var versions []string
		for _, name := range names {
			if version := run.Packages[name]; version != "" && len(versions) < 3 {
				versions = append(versions, name+" "+version)
			}
		}
		if run.Packages == nil {
			versions = run.With
		}
		row := machineCells(run.Machine, run.Device, run.Fingerprint)
		rows = append(rows, append(row, cmp.Or(strings.Join(versions, ", "), "-"), verdict(run.Verdict, run.Match)))
	}
	return rows
}

func machineCells(machine, device string, f *schemas.Fingerprint) []string {
	if f == nil {
		return []string{machine, cmp.Or(device, "-"), "-"}
	}
	name := shorten(f.CPU.Model, 32)
	if device == "" {
		device = map[bool]string{true: "gpu", false: "cpu"}[host.SawGPU(*f)]
	}
	if device == "gpu" {
		name = host.Devices(*f)
	}
	return []string{machine + " (" + f.OS.Family + "/" + f.OS.Arch + ")", join(": ", device, name), cmp.Or(f.Driver.NVIDIA, f.Driver.AMD, "-")}
}

// receiptGrid is the same table for all of a bundle's receipts, with their signers.
func receiptGrid(in schemas.Inspection) [][]string {
	rows := [][]string{slices.Concat(gridHead, []string{"signed by", "on"})}
	for _, receipt := range in.Receipts {
		own := grid(receipt.Runs, in.Packages)
		if b := receipt.Bisection; b != nil {
			own = append(own, append(machineCells(b.Machine, "", b.Fingerprint), boundary(b), "bisect: "+b.Outcome))
		}
		for _, row := range own {
			rows = append(rows, append(row, signer(receipt.Signer, true), receipt.Created.Format("2006-01-02")))
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}

func boundary(b *schemas.Bisection) string {
	return cmp.Or(join(" ", b.Package, join(" → ", cmp.Or(b.LastGood, b.LastBad), cmp.Or(b.FirstBad, b.FirstFixed))), "-")
}

func signer(s schemas.Signer, short bool) string {
	if short && len(s.ID) > 19 {
		s.ID = s.ID[:19]
	}
	if s.Trusted != "" {
		return s.ID + " (" + s.Trusted + ")"
	}
	return s.ID
}
