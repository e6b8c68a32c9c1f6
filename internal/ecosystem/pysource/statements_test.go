package pysource

import (
	"slices"
	"testing"
)

func TestStatementsKeepTheirDecoratorsBodiesAndBranches(t *testing.T) {
	code := `@cached
def f(a,
b):  # )
    text = """
if x:
"""

    return a \
+ b
# a comment
try:
    if a: b
    else: c
except E:
    pass
done
`
	want := []Statement{{1, 9, 0, 2}, {4, 6, 4, 4}, {8, 9, 4, 8}, {11, 15, 0, 11}, {12, 13, 4, 12}, {15, 15, 4, 15}, {16, 16, 0, 16}}
	if got := Statements(code); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if inside := InString(code); !slices.Equal(inside[3:7], []bool{false, true, true, false}) {
		t.Errorf("got %v", inside)
	}
}
