package withhold

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

const secret, secretNumber = "merger", 31337

// public are the fields that come from the index, the repository, the bundle, the flags or a probe outside the run.
var public = strings.Fields(`
	Verdict Match Outcome Kind Digest Subject Tool Machine Device With Packages Isolation PrivateInputs Unfinished Boundary Image Independent
	Commit Candidates Culprit Reworded Workarounds Searched PassesWith FailureRate Confidence Links Repeat Package Version Like Change Released
	AlsoChanged Name Captured Family Arch Kernel CPU MemoryBytes Devices Driver Tools Container Culprits Pins Beside Trial.Reference Answer.Answer`)

// fill writes the secret into every other field, so that one which is added later is tested too.
func fill(v reflect.Value) {
	switch v.Kind() { //nolint:exhaustive // results have no other kinds that could hold it
	case reflect.String:
		v.SetString(secret)
	case reflect.Int:
		v.SetInt(secretNumber)
	case reflect.Float64:
		v.SetFloat(secretNumber)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			isPublic := slices.Contains(public, field.Name) || slices.Contains(public, v.Type().Name()+"."+field.Name)
			if field.Name == "PrivateInputs" {
				v.Field(i).Set(reflect.ValueOf([]string{"--env"}))
			} else if field.Name == "Private" {
				v.Field(i).SetBool(true)
			} else if isRecursive := field.Name == "Runs" || field.Name == "Wrappers"; !isRecursive && field.IsExported() && !isPublic {
				fill(v.Field(i))
			}
		}
	}
}

func filled[T any]() (result T) {
	fill(reflect.ValueOf(&result).Elem())
	return result
}

func toJSON(result any) string {
	data, _ := json.Marshal(result)
	return string(data)
}

func leaks(result any) bool {
	return strings.Contains(toJSON(result), secret) || strings.Contains(toJSON(result), "31337")
}

func TestNoTextOfAPrivateRunIsKept(t *testing.T) {
	triage := filled[schemas.Triage]()
	receipt := schemas.Receipt{Summary: secret, Runs: []schemas.Replay{{Reason: secret, Hints: []string{secret}}, filled[schemas.Replay]()}, Bisection: triage.Bisection}
	for _, result := range []any{Triage(triage), Receipt(receipt)} {
		if leaks(result) || !strings.Contains(toJSON(result), "the code ran with --env") {
			t.Errorf("got %s", toJSON(result))
		}
	}
	if !reflect.DeepEqual(triage, filled[schemas.Triage]()) {
		t.Error("the caller's result has changed")
	}
}

func TestVersionsAndCommitsAreKept(t *testing.T) {
	b := filled[schemas.Bisection]()
	b.Outcome, b.Boundary, b.Commit = schemas.Found, schemas.Boundary{Package: "toy", LastGood: "1.0", FirstBad: "2.0"}, &schemas.Commit{ID: "abc123"}
	got := bisection(&b)
	if !strings.HasPrefix(got.Reason, "It fails on toy 2.0, and passes on 1.0.") || !strings.Contains(got.Commits.Reason, "abc123") || got.Outcome != b.Outcome {
		t.Errorf("got %s", toJSON(got))
	}
}

func TestOnlyThePartWithPrivateInputsLosesItsText(t *testing.T) {
	b := filled[schemas.Bisection]()
	b.PrivateInputs = nil
	run := schemas.Replay{Reason: secret, Hints: []string{secret}}
	got := Triage(schemas.Triage{Replay: &run, Bisection: &b, Newest: []schemas.Newest{{Reason: secret}, filled[schemas.Newest]()}})
	if got.Replay.Reason != secret || len(got.Replay.Hints) != 1 || got.Bisection.Reason != secret || got.Newest[0].Reason != secret {
		t.Errorf("public text was removed: %s", toJSON(got))
	}
	if leaks(got.Bisection.Commits) || leaks(got.Bisection.Hints) || leaks(got.Newest[1]) {
		t.Errorf("private text was kept: %s", toJSON(got))
	}
}
