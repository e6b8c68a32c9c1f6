package gitleaks

import (
	"regexp"
	"testing"
)

// Masking compiles patterns lazily, so an invalid pattern from a refresh would otherwise show up only during a capture.
func TestEveryRuleIsUsable(t *testing.T) {
	all := Rules()
	if len(all) < 200 {
		t.Fatalf("there are only %d rules", len(all))
	}
	for _, rule := range all {
		pattern, err := regexp.Compile(rule.Regex)
		switch {
		case err != nil:
			t.Errorf("%s: %v", rule.ID, err)
		case rule.SecretGroup > pattern.NumSubexp():
			t.Errorf("%s: the secret is group %d of %d", rule.ID, rule.SecretGroup, pattern.NumSubexp())
		case rule.Path == "" && len(rule.Keywords) == 0:
			t.Errorf("%s has no keyword, so it would never be tried", rule.ID)
		}
	}
}
