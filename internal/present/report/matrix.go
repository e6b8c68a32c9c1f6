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

// verdictColumn is the place of the verdict in gridHead.
const verdictColumn = 4

// runGrid returns a table with a row for each run.
func runGrid(runs []schemas.Replay, packages []schemas.Package) Block {
	grid := Block{Table: [][]string{slices.Clone(gridHead)}}
	names := shownPackages(runs, packages)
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
		grid.Table = append(grid.Table, append(row, cmp.Or(strings.Join(versions, ", "), "-"), verdict(run.Verdict, run.Match)))
		grid.Verdicts = append(grid.Verdicts, run.Verdict)
	}
	return grid
}

// shownPackages returns the packages that a run replaced, and then the others that the code imports.
func shownPackages(runs []schemas.Replay, packages []schemas.Package) []string {
	replaced, imported := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		for _, requirement := range run.With {
			if parsed, ok := pep508.Parse(requirement); ok {
				replaced[parsed.Name] = true
			}
		}
	}
	for _, p := range packages {
		if p.Use == schemas.Imported && !replaced[p.Name] {
			imported[p.Name] = true
		}
	}
	return slices.Concat(slices.Sorted(maps.Keys(replaced)), slices.Sorted(maps.Keys(imported)))
}

func machineCells(machine, device string, f *schemas.Fingerprint) []string {
	if f == nil {
		return []string{machine, cmp.Or(device, "-"), "-"}
	}
	name := shorten(f.CPU.Model, 32)
	if device == "" {
		device = "cpu"
		if host.SawGPU(*f) {
			device = "gpu"
		}
	}
	if device == "gpu" {
		name = host.Devices(*f)
	}
	return []string{machine + " (" + f.OS.Family + "/" + f.OS.Arch + ")", join(": ", device, name), cmp.Or(f.Driver.NVIDIA, f.Driver.AMD, "-")}
}

// receiptGrid returns one table of the runs in all of a bundle's receipts, with their signers. Its Table is nil if there are no receipts.
func receiptGrid(in schemas.Inspection) Block {
	var grid Block
	for _, receipt := range in.Receipts {
		own := runGrid(receipt.Runs, in.Packages)
		rows := own.Table[1:]
		grid.Verdicts = append(grid.Verdicts, own.Verdicts...)
		if b := receipt.Bisection; b != nil {
			rows = append(rows, append(machineCells(b.Machine, "", b.Fingerprint), boundary(b), "bisect: "+b.Outcome))
			grid.Verdicts = append(grid.Verdicts, "")
		}
		for _, row := range rows {
			grid.Table = append(grid.Table, append(row, shortSigner(receipt.Signer), receipt.Created.Format("2006-01-02")))
		}
	}
	if grid.Table != nil {
		grid.Table = slices.Insert(grid.Table, 0, slices.Concat(gridHead, []string{"signed by", "on"}))
	}
	return grid
}

func boundary(b *schemas.Bisection) string {
	return cmp.Or(join(" ", b.Package, join(" → ", cmp.Or(b.LastGood, b.LastBad), cmp.Or(b.FirstBad, b.FirstFixed))), "-")
}
