package signers

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/app/apptest"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/schemas"
)

func TestVerify(t *testing.T) {
	reporter := apptest.NewUser(t)
	own, err := trust.Describe()
	if err != nil {
		t.Fatal(err)
	}
	apptest.WriteFile(t, "reporter.pub", reporter.PublicKey)
	apptest.WriteFile(t, "own.pub", own.PublicKey)
	apptest.WriteFile(t, "large.pub", strings.Repeat("x", maxKeyBytes+1))
	for _, c := range []struct {
		options VerifyOptions
		want    string
	}{
		{VerifyOptions{Bundle: apptest.Bug}, "intact verified: The bundle is intact. Its signer is not one that you trust"},
		{VerifyOptions{Bundle: apptest.Bug, Key: new("reporter.pub")}, "intact verified trusted: The bundle is intact, and signed by reporter.pub."},
		{VerifyOptions{Bundle: apptest.Bug, Key: new("own.pub")}, "intact: The bundle is intact, but not signed by own.pub."},
		{VerifyOptions{Bundle: "own.pub"}, ": own.pub is "},
		{VerifyOptions{Bundle: "absent.tar.gz"}, "error: "},
		{VerifyOptions{Bundle: apptest.Bug, Key: new("")}, "error: --key : "},
		{VerifyOptions{Bundle: apptest.Bug, Key: new("large.pub")}, "error: --key large.pub: it is too large for a public key"},
		{VerifyOptions{Bundle: apptest.Bug, Signer: new("reporter.pub")}, "error: --signer reporter.pub is not github:USER"},
	} {
		c.options.Open = apptest.Opener(t)
		if got := summary(Verify(t.Context(), c.options)); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want it to start with %q", got, c.want)
		}
	}
}

func summary(v schemas.Verification, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var words []string
	if v.Intact {
		words = append(words, "intact")
	}
	if v.Verified {
		words = append(words, "verified")
	}
	if v.Trusted {
		words = append(words, "trusted")
	}
	return strings.Join(words, " ") + ": " + v.Reason
}

func TestEveryRequiredSignerMustHaveSigned(t *testing.T) {
	signed := schemas.Inspection{Signers: []schemas.Signer{{ID: "a", Trusted: "colleague"}}}
	wanted := []required{{name: "github:one", ids: []string{"z", "a"}}, {name: "github:keyless"}}
	if got := summary(checkSigners(signed, wanted), nil); got != "intact: The bundle is intact, but not signed by github:keyless." {
		t.Error(got)
	}
}

func TestTrustAndRemove(t *testing.T) {
	reporter := apptest.NewUser(t)
	apptest.WriteFile(t, "reporter.pub", reporter.PublicKey)
	for _, c := range []struct{ signer, name, called, removedBy string }{
		{signer: "reporter.pub", called: "reporter.pub", removedBy: reporter.ID},
		{signer: apptest.Bug, name: "colleague", called: "colleague", removedBy: "colleague"},
	} {
		if err := Trust(t.Context(), TrustOptions{Signer: c.signer, Name: c.name, Open: apptest.Opener(t)}); err != nil {
			t.Fatal(err)
		}
		if list, err := trust.List(); err != nil || !maps.Equal(list, map[string]string{reporter.ID: c.called}) {
			t.Errorf("after trusting %s the list is %v, %v", c.signer, list, err)
		}
		got := summary(Verify(t.Context(), VerifyOptions{Bundle: apptest.Bug, Open: apptest.Opener(t)}))
		if got != "intact verified trusted: The bundle is intact, and signed by a key that you trust: "+c.called+"." {
			t.Error(got)
		}
		if first, second := trust.Remove(c.removedBy), trust.Remove(c.removedBy); first != nil || second == nil {
			t.Errorf("removing %s twice gave %v and %v", c.removedBy, first, second)
		}
	}
}

func TestTrustRefuses(t *testing.T) {
	apptest.NewUser(t)
	apptest.WriteFile(t, "notes.txt", "hello")
	countersigned := func(name string) (*source.Source, error) {
		b, err := apptest.Opener(t)(name)
		if err == nil {
			b.Signers = append(b.Signers, schemas.Signer{ID: "another"})
		}
		return b, err
	}
	for signer, want := range map[string]string{
		apptest.Bug: "has 2 signers", "notes.txt": "is neither a public key nor a bundle", "github:": "is not of the form github:USER",
	} {
		if err := Trust(t.Context(), TrustOptions{Signer: signer, Open: countersigned}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("trusting %s: got %v, want %q", signer, err, want)
		}
	}
	if list, _ := trust.List(); len(list) > 0 {
		t.Errorf("the list has become %v", list)
	}
}
