// Package results saves what this user's searches found for each bundle, so that shrink and export can use it without flags.
//
// Losing it loses no evidence: a search finds the same again, and --record puts a result in the bundle itself.
package results

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

const maxAge = 90 * 24 * time.Hour

// Results are the saved results for one bundle. They are masked in the same way as a receipt.
type Results struct {
	// Answers come from the last triage, which ran at the time Triaged.
	Answers   *schemas.Answers
	Triaged   time.Time
	Bisection *schemas.Bisection
	// Inherited means that the results were found for the bundle that this one was shrunk from.
	Inherited bool
	// ShrunkPath is where the last shrunk copy was written.
	ShrunkPath, ShrunkDigest string
}

func fileOf(digest string) (string, error) {
	home, err := dirs.Home()
	return filepath.Join(home, "results", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(digest)))), err
}

// Of returns what is known of a bundle, which may be nothing.
func Of(digest string) Results {
	var known Results
	file, err := fileOf(digest)
	if err != nil {
		return known
	}
	if data, _ := os.ReadFile(file); json.Unmarshal(data, &known) != nil {
		return Results{}
	}
	return known
}

// Update changes a bundle's results, and deletes old ones. Errors are ignored, since an unwritable home folder must not fail a search.
func Update(digest string, change func(*Results)) {
	known := Of(digest)
	change(&known)
	file, err := fileOf(digest)
	if err != nil || os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	encoded, _ := json.Marshal(known) // plain data always encodes
	_ = atomicfile.WriteBytes(file, 0o600, encoded)
	entries, _ := os.ReadDir(filepath.Dir(file))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(filepath.Dir(file), entry.Name()))
		}
	}
}

// LinkShrunk links a bundle to its shrunk copy, which inherits its results.
func LinkShrunk(parent schemas.Inspection, shrunk *schemas.Shrinking) {
	path, _ := filepath.Abs(shrunk.Path) // a wrong path only fails to open
	Update(parent.Digest, func(r *Results) { r.ShrunkPath, r.ShrunkDigest = path, shrunk.Digest })
	known := Of(parent.Digest)
	Update(shrunk.Digest, func(r *Results) {
		*r = Results{Answers: known.Answers, Triaged: known.Triaged, Bisection: Bisection(parent), Inherited: true}
	})
}

// Bisection returns the user's own last bisection of a bundle, or else the last one in its receipts, or nil.
func Bisection(in schemas.Inspection) *schemas.Bisection {
	if own := Of(in.Digest).Bisection; own != nil {
		return own
	}
	for _, receipt := range slices.Backward(in.Receipts) {
		if receipt.Bisection != nil {
			return receipt.Bisection
		}
	}
	return nil
}

// PassingEnvironment is an environment in which a search got past the failure.
type PassingEnvironment struct {
	// Releases maps packages to their versions. Python is a version, or empty for the reporter's.
	Releases map[string]string
	Python   string
}

// PassingEnvironmentOf returns the passing environment of a bisection, or nil. The bisection may be untrusted, so only validated package releases and
// a Python version are taken from it.
func PassingEnvironmentOf(b *schemas.Bisection) *PassingEnvironment {
	if b == nil || b.Outcome != schemas.Found && b.Outcome != schemas.Range {
		return nil
	}
	passing, pins := &PassingEnvironment{Releases: map[string]string{}}, b.Pins
	if pins == nil && strings.Trim(b.GoodPython, "0123456789.t") == "" {
		if passing.Python = b.GoodPython; b.Package != "python" {
			pins = []string{b.Package + "==" + cmp.Or(b.LastGood, b.FirstFixed)}
		}
	}
	for _, pin := range pins {
		if name, version, _ := strings.Cut(pin, "=="); pep508.Pinnable(name, version) {
			passing.Releases[name] = version
		}
	}
	if len(passing.Releases) == 0 && passing.Python == "" {
		return nil
	}
	return passing
}
