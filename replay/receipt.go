package replay

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/sharing/withhold"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// NewReceipt returns a receipt for a replay or a bisection. Exactly one of the two must be nil. The receipt is safe to
// publish: it is masked like a bundle, and has neither the code's output nor a machine's address. If the runs had
// private inputs, it has only verdicts, versions and commits.
func NewReceipt(run *schemas.Replay, bisection *schemas.Bisection) (schemas.Receipt, error) {
	receipt, err := deepCopy(withhold.Receipt(receiptOf(run, bisection)))
	if err != nil {
		return schemas.Receipt{}, err
	}
	masker := redact.Here()
	receipt.Summary = masker.Text(receipt.Summary)
	var addresses []string
	for i := range receipt.Runs {
		each := &receipt.Runs[i]
		each.Output = ""
		if each.Lost {
			each.Reason, each.Hints = "There was no result from the remote machine.", nil // ssh's messages name the host
		}
		addresses = append(addresses, each.Machine)
		runner.Mask(each, masker)
	}
	if b := receipt.Bisection; b != nil {
		redact.Strings(b, masker.Text)
		b.Digest, b.Machine = bisection.Digest, bisection.Machine
		addresses = append(addresses, b.Machine)
	}
	for _, address := range addresses {
		kind := target.Kind(address)
		redact.Strings(&receipt, strings.NewReplacer(masker.Text(address), kind, address, kind).Replace)
	}
	return receipt, nil
}

func receiptOf(run *schemas.Replay, bisection *schemas.Bisection) schemas.Receipt {
	receipt := schemas.Receipt{Created: time.Now().UTC().Truncate(time.Millisecond), Tool: "reprobox " + python.Version(), Bisection: bisection}
	switch {
	case run == nil:
		receipt.Subject = bisection.Digest
	case run.Runs == nil:
		receipt.Subject, receipt.Runs = run.Digest, []schemas.Replay{*run}
	default:
		receipt.Subject, receipt.Runs, receipt.Summary = run.Digest, run.Runs, run.Reason
	}
	return receipt
}

// deepCopy lets a receipt be masked in place, and leaves the caller's result as it is.
func deepCopy(receipt schemas.Receipt) (copied schemas.Receipt, err error) {
	encoded, err := json.Marshal(receipt)
	if err != nil {
		return copied, err
	}
	err = json.Unmarshal(encoded, &copied)
	return copied, err
}
