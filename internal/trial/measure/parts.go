package measure

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// value is one run's value, flattened into parts.
type value []part

type part struct {
	schemas.Leaf
	numbers []float64
}

// partsOf reads a value. Untrusted code wrote it, so the counts may be wrong.
func partsOf(reading *schemas.Reading) (v value) {
	const width = 8
	data := reading.Numbers
	for _, leaf := range reading.Leaves {
		p := part{Leaf: leaf, numbers: make([]float64, min(max(0, leaf.Count), len(data)/width))}
		for i := range p.numbers {
			p.numbers[i], data = math.Float64frombits(binary.LittleEndian.Uint64(data)), data[width:]
		}
		v = append(v, p)
	}
	return v
}

func (p part) form() string {
	if len(p.Shape) == 0 {
		return p.Dtype
	}
	return p.Dtype + strings.ReplaceAll(fmt.Sprint(p.Shape), " ", ", ")
}

func (p part) isLike(other part) bool {
	return p.Path == other.Path && p.form() == other.form() && p.Labels == other.Labels && len(p.numbers) == len(other.numbers)
}

func isFinite(number float64) bool { return !math.IsNaN(number) && !math.IsInf(number, 0) }

func (v value) measure() *schemas.Measure {
	m := &schemas.Measure{Kind: schemas.Value}
	var finite, others int
	numeric := slices.DeleteFunc(slices.Clone(v), func(p part) bool { return p.Labels })
	for _, p := range numeric {
		for _, number := range p.numbers {
			if isFinite(number) {
				finite++
				m.Amount += number/float64(finite) - m.Amount/float64(finite)
			} else {
				others++
			}
		}
	}
	m.Undefined = finite == 0 && (others > 0 || slices.ContainsFunc(v, func(p part) bool { return p.Dtype == "NoneType" }))
	m.Summary = fmt.Sprint(len(v), " parts")
	if len(numeric) == 1 {
		m.Summary = numeric[0].form()
	} else if len(v) == 1 {
		m.Summary = v[0].form()
	}
	switch {
	case len(numeric) == 1 && finite+others == 1:
		m.Summary += fmt.Sprintf(" %.7g", numeric[0].numbers[0])
	case finite > 0 && others > 0:
		m.Summary += fmt.Sprintf(", mean %.5g, %d not finite", m.Amount, others)
	case finite > 0:
		m.Summary += fmt.Sprintf(", mean %.5g", m.Amount)
	case others > 0:
		m.Summary += ", none finite"
	}
	return m
}

// precision returns the relative difference that counts as rounding for a part, and the size below which any difference may be rounding.
func (p part) precision() (relative, tiny float64) {
	// loss.item() is a double, and has been through single precision.
	wasSingle := !slices.ContainsFunc(p.numbers, func(n float64) bool { return isFinite(n) && float64(float32(n)) != n }) &&
		slices.ContainsFunc(p.numbers, func(n float64) bool {
			return isFinite(n) && math.Float32bits(float32(n))&0xff != 0 && n != math.Trunc(n)
		})
	dtype := strings.ToLower(p.Dtype)
	switch {
	case p.Labels || !strings.Contains(dtype, "float") && !strings.Contains(dtype, "complex") && dtype != "object":
		return 0, 0
	case strings.Contains(dtype, "bfloat16"):
		return 5e-2, 1e-3
	case strings.Contains(dtype, "float16"):
		return 1e-2, 1e-3
	case strings.Contains(dtype, "float32") || dtype == "complex64" || wasSingle:
		return 1e-4, 1e-6
	}
	return 1e-9, 1e-13
}

// scale is the size of a typical number in a part. A number near zero is often the difference of two
// such numbers, and has their rounding error.
func (p part) scale() float64 {
	const sample = 10_000
	var sizes []float64
	for i := 0; i < len(p.numbers); i += 1 + len(p.numbers)/sample {
		if n := p.numbers[i]; isFinite(n) {
			sizes = append(sizes, math.Abs(n))
		}
	}
	slices.Sort(sizes)
	if len(sizes) == 0 {
		return 0
	}
	return sizes[(len(sizes)-1)/2]
}
