package report

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/schemas"
)

// Keys lists the keys that the user trusts.
func Keys(k schemas.Key) Page {
	p := Page{Title: "You trust " + count(len(k.Trusted), "key") + " besides your own"}
	rows := [][]string{{"you", k.ID}}
	for _, id := range slices.Sorted(maps.Keys(k.Trusted)) {
		rows = append(rows, []string{k.Trusted[id], id})
	}
	p.Lead = table(rows)
	return p
}

// Verification shows whether a bundle is intact, and who signed it.
func Verification(v schemas.Verification) Page {
	p := Page{Title: "verified", Tone: Good, Lead: []string{v.Reason}}
	if !v.Verified {
		p.Title, p.Tone = "not verified", Bad
	}
	p.add("Digest", v.Digest)
	for _, each := range v.Signers {
		p.add("Signed by", signer(each))
	}
	return p
}

func signer(s schemas.Signer) string {
	if s.Trusted != "" {
		return s.ID + " (" + s.Trusted + ")"
	}
	return s.ID
}

// shortSigner is signer for a table, with the ID cut to "sha256:" and 12 digits.
func shortSigner(s schemas.Signer) string {
	s.ID = s.ID[:min(len(s.ID), 19)]
	return signer(s)
}
