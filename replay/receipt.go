package replay

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// NewReceipt returns a result, of which one is nil, fit to publish: masked like a bundle, with no
// output of the code and no machine's address.
func NewReceipt(run *schemas.Replay, bisection *schemas.Bisection) (schemas.Receipt, error) {
	receipt := schemas.Receipt{Created: time.Now().UTC().Truncate(time.Millisecond), Tool: "reprobox " + python.Version(), Bisection: bisection}
	var addresses []string
	if run != nil {
		if receipt.Subject, receipt.Runs = run.Digest, run.Runs; run.Runs == nil {
			receipt.Runs = []schemas.Replay{*run}
		} else {
			receipt.Summary = run.Reason
		}
	} else {
		receipt.Subject, addresses = bisection.Digest, []string{bisection.Machine, target.Kind(bisection.Machine)}
	}
	// The copy leaves the caller's result as it is.
	encoded, err := json.Marshal(receipt)
	if receipt = (schemas.Receipt{}); err == nil {
		err = json.Unmarshal(encoded, &receipt)
	}
	masker := redact.Here()
	receipt.Summary = masker.Text(receipt.Summary)
	for i := range receipt.Runs {
		each := &receipt.Runs[i]
		if each.Output = ""; each.Lost {
			each.Reason = "There was no result from the other machine." // ssh's own words name the host
		}
		addresses = append(addresses, each.Machine, target.Kind(each.Machine))
		mask(each, masker)
	}
	if b := receipt.Bisection; b != nil {
		redact.Strings(b, masker.Text)
		b.Digest, b.Machine = bisection.Digest, bisection.Machine
	}
	for i := 0; i < len(addresses); i += 2 {
		redact.Strings(&receipt, strings.NewReplacer(masker.Text(addresses[i]), addresses[i+1], addresses[i], addresses[i+1]).Replace)
	}
	return receipt, err
}

func mask(result *schemas.Replay, masker *redact.Masker) {
	for _, part := range []any{&result.Reason, result.Failure, &result.Differences, result.Fingerprint, &result.Notes, &result.Output} {
		redact.Strings(part, masker.Text)
	}
}
