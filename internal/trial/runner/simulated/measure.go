package simulated

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/reprobox/reprobox/schemas"
)

// factor multiplies the measurement of the runs that meet its conditions.
type factor struct {
	conditions []func(process) bool
	by         float64
}

func (w *World) addFactor(args []string) error {
	by, parseErr := strconv.ParseFloat(args[0], 64)
	b, bugErr := parseBug(args[1:])
	w.factors = append(w.factors, factor{b.conditions, by})
	return errors.Join(parseErr, bugErr)
}

// reading returns the measurement of a successful run: one second, one gigabyte or the number one, times its factors.
func (w *World) reading(p process) *schemas.Reading {
	amount := 1.0
	for _, each := range w.factors {
		if allHold(each.conditions, p) {
			amount *= each.by
		}
	}
	switch w.Bundle.Symptom.Kind {
	case schemas.Memory:
		return &schemas.Reading{Amount: amount * 1e9}
	case schemas.Time:
		first := w.module(w.imports[0].Name)
		return &schemas.Reading{Amount: amount, Profile: []schemas.Function{{File: first + "/__init__.py", Name: "fit", Own: amount, Total: amount}}}
	}
	return &schemas.Reading{Leaves: []schemas.Leaf{{Path: "loss", Dtype: "float64", Count: 1}}, Numbers: binary.LittleEndian.AppendUint64(nil, math.Float64bits(amount))}
}
