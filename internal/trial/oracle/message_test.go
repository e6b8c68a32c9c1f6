package oracle

import (
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestRunToRunNoiseIsIgnored(t *testing.T) {
	for _, pair := range [][2]string{
		{"<Model at 0x7f3a2b1c9d60> in /home/user/a/b.py:3", "<Model at 0x55d0c0ffee00> in /srv/env/c.py:9"},
		{"\x1b[1mlayer dense_1\x1b[0m", "layer dense_12"},
		{`attrs: [seed=0, T=DT_FLOAT, mode="gru"]`, `attrs: [mode="gru", seed=0, T=DT_FLOAT]`},
	} {
		if normalize(pair[0]) != normalize(pair[1]) {
			t.Errorf("%q is not %q", normalize(pair[0]), normalize(pair[1]))
		}
	}
	if normalize("shape (3, 4)") == normalize("shape (4, 3)") {
		t.Error("two different shapes are treated as equal")
	}
}

func TestAMaskedMessageMatchesOnlyByItsUnmaskedWords(t *testing.T) {
	for masked, same := range map[string]bool{
		"no visit for zqtexta on 99-99-9999": true, "no ward for zqtexta on 99-99-9999": false, "zqtexta": false, "zqtexta for zqtextb": false,
	} {
		if sameMessage(masked, "no visit for zqbza on 01-02-2000") != same {
			t.Errorf("%q: want %v", masked, same)
		}
	}
}

func TestAPlaceholderMayStandForSeveralFolders(t *testing.T) {
	for _, masked := range []string{"no node model/zqtexta for zqtextb", "no node /a/b/zqtexta.csv for zqtextb"} {
		if !sameMessage(masked, "no node model/gru/Cell for zqbza") {
			t.Errorf("%q does not match", masked)
		}
	}
}

func TestMessagesMatchIgnoringValues(t *testing.T) {
	for _, each := range []struct {
		captured, got string
		agree         bool
	}{
		{"totals lose yield: 4739 of 4795 kg", "totals lose yield: 5012.5 of 5090 kg", true},
		{"could not convert string to float: 'sensor offline'", "could not convert string to float: 'zqbza zqc'", true},
		{"Could not convert SkuaPuffin to numeric", "Could not convert zqbzazqbzb to numeric", true},
		{"Label value of 2. Label values: 0 1 2 2", "Label value of 2. Label values: 2 0", true},
		{"cannot read 'visit_zqtexta.csv'", "cannot read 'visit_zqtextbaab_2000-01-01.csv'", true},
		{"rows [3 zqnuma zqnumb] of 9999-99-99 in layer_zqnumc", "rows [1. 2.e+05] of 2000-01-01 in layer_12", true},
		{"bad age zqnuma", "bad age limit", false},
		{"Input X contains NaN.", "Input X contains infinity.", false},
		{"Input X contains NaN.", "Found array with 0 sample(s)", false},
		{"'price'", "'units'", false},
	} {
		if sameIgnoringValues(each.captured, each.got) != each.agree {
			t.Errorf("%q and %q: want %v", each.captured, each.got, each.agree)
		}
	}
}

func TestRewordings(t *testing.T) {
	for _, each := range []struct {
		a, b string
		same bool
	}{
		{"module 'numpy' has no attribute 'float'.\n`np.float` was an alias", "module 'numpy' has no attribute 'float'", true},
		{"Series.resample() takes 2 positional arguments but 3 were given", "NDFrame.resample() takes 2 positional arguments but 3 were given", true},
		{"Input X contains NaN.", "Input X contains NaN. This estimator does not accept missing values.", true},
		{"Input X contains NaN.", "Input X contains infinity.", false},
		{"Input X contains NaN.", "Found array with 0 sample(s)", false},
		{"", "empty input", false},
	} {
		if isRewording(each.a, each.b) != each.same {
			t.Errorf("%q and %q: want %v", each.a, each.b, each.same)
		}
	}
}

func TestOnlyValuesDifferInOneTemplate(t *testing.T) {
	for line, same := range map[string]bool{
		`raise TypeError(f"Could not convert {x} to numeric") from err`: true,
		`raise ValueError("cannot read the label %r" % label)`:          true,
		`raise ValueError(f"cannot fit the model: {err}")`:              false,
		`raise ValueError(message)`:                                     false,
		`raise ValueError(`:                                             false,
	} {
		failure := raised("ValueError", "", schemas.Frame{Function: "check", Code: line})
		if sameTemplate(failure, failure) != same {
			t.Errorf("%s: want %v", line, same)
		}
	}
}
