package export

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/schemas"
)

// Notebook returns the cells in the order in which they ran, after one cell that installs the packages and one with the setup code.
func Notebook(ctx context.Context, contents bundle.Contents, style Style) (File, error) {
	p, err := newProgram(ctx, contents, style, false)
	if err != nil {
		return File{}, err
	}
	p.inNotebook = true
	var cells []map[string]any
	var all string
	cell := func(source string, tags ...string) map[string]any {
		return map[string]any{
			"cell_type": "code", "execution_count": nil, "outputs": []any{}, "metadata": map[string]any{"tags": append([]string{}, tags...)},
			"source": strings.SplitAfter(strings.TrimRight(source, "\n"), "\n"),
		}
	}
	probe := p.probe()
	for i, each := range p.cells {
		edited := p.edit(each, p.outlines[i])
		source := edited.code
		if edited.expression != "" {
			source = "repro." + p.call("run_cell", edited.expression, "globals()")
		}
		// A cell that needed no change reads better with its magics as they were typed.
		if source == strings.TrimSpace(each.Code)+"\n" && !strings.Contains(each.Source, "%reprobox") {
			source = each.Source
		}
		all += source + "\n"
		if seeds := p.seeds(each); seeds != "" {
			cells = append(cells, cell(seeds))
		}
		if i == len(p.cells)-1 && probe.beforeLast != "" {
			cells = append(cells, cell(probe.beforeLast))
		}
		switch {
		case each.Outcome == schemas.CellInterrupted || source == "pass\n":
		case each.Outcome != schemas.CellOK && each.Number < len(p.cells):
			cells = append(cells, cell(source, "raises-exception"))
		default:
			cells = append(cells, cell(source))
		}
	}
	if probe.after != "" {
		cells = append(cells, cell(probe.after))
	}
	guard := p.installGuard(all) + probe.first + p.withPlainSeeds("")
	setup, _ := p.assemble("", "")
	install := p.heading()
	if lines := pins(p.Description, schemas.Imported, schemas.Loaded, schemas.Dependency); lines != nil {
		install += `%pip install --quiet "` + strings.Join(lines, `" "`) + `"`
	}
	data, err := json.MarshalIndent(map[string]any{
		"nbformat": 4, "nbformat_minor": 4, "cells": append([]map[string]any{cell(install), cell(setup + guard)}, cells...),
		"metadata": map[string]any{"kernelspec": map[string]string{"name": "python3", "display_name": "Python 3", "language": "python"}},
	}, "", " ")
	return File{Text: string(data) + "\n"}, err
}
