package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

func describeVariable(v schemas.Variable) string {
	var dims, items []string
	for _, dim := range v.Shape {
		if dim == nil {
			dims = append(dims, "?")
		} else {
			dims = append(dims, fmt.Sprint(*dim))
		}
	}
	for _, item := range v.Items {
		items = append(items, describeVariable(item))
	}
	text := v.Type
	if v.Shape != nil {
		text += " (" + strings.Join(dims, ", ") + ")"
	}
	return join(" ", text, v.Dtype, labelled("on", v.Device), labelled("of", strings.Join(slices.Compact(items), "; ")))
}

func variables(list []schemas.Variable) []string {
	list = slices.Clone(list)
	// Arrays first: they are what a maintainer looks for.
	rank := func(v schemas.Variable) int {
		if v.Dtype != "" || v.Items != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(list, func(a, b schemas.Variable) int { return cmp.Compare(rank(a), rank(b)) })
	var rows [][]string
	for _, v := range list {
		rows = append(rows, []string{shorten(v.Name+labelled(" in", v.Frame), 48), shorten(describeVariable(v), 140)})
	}
	return first(table(rows), 30)
}
