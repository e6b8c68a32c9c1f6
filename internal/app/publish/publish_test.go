package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprobox/reprobox/internal/app/apptest"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/schemas"
)

// issue is an issue on a mock Gitea server that accepts no attachments.
type issue struct {
	address  string
	mutex    sync.Mutex
	comments []map[string]string
}

func newIssue(t *testing.T) *issue {
	i, mux := &issue{}, http.NewServeMux()
	const path = "/api/v1/repos/owner/project/issues/1"
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected: %s %s", r.Method, r.URL) })
	for _, empty := range []string{path, "/api/v1/settings/attachment"} {
		mux.HandleFunc("GET "+empty, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	}
	mux.HandleFunc(path+"/comments", func(w http.ResponseWriter, r *http.Request) {
		i.mutex.Lock()
		defer i.mutex.Unlock()
		if r.Method == http.MethodGet {
			_ = json.NewEncoder(w).Encode(i.comments)
			return
		}
		comment := map[string]string{"html_url": fmt.Sprint(i.address, "#", len(i.comments))}
		_ = json.NewDecoder(r.Body).Decode(&comment)
		i.comments = append(i.comments, comment)
		_ = json.NewEncoder(w).Encode(comment)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.address = server.URL + "/owner/project/issues/1"
	t.Setenv("REPROBOX_TRACKER", "gitea")
	t.Setenv("GITEA_URL", server.URL)
	t.Setenv("GITEA_TOKEN", "made-up")
	return i
}

func (i *issue) count() int {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return len(i.comments)
}

var errDeclined = errors.New("declined")

func agree(schemas.Post) error   { return nil }
func decline(schemas.Post) error { return errDeclined }

func TestAttachSendsOnlyWhatWasAgreed(t *testing.T) {
	apptest.NewUser(t)
	b, issue := apptest.Open(t, apptest.Bug), newIssue(t)
	for _, step := range []struct {
		name     string
		sending  Sending
		status   string
		err      error
		comments int
	}{
		{name: "a dry run", sending: Sending{DryRun: true}, status: report.Planned},
		{name: "declined", sending: Sending{Confirm: decline}, status: report.Planned, err: errDeclined},
		{name: "agreed", sending: Sending{Confirm: agree}, status: report.Posted, comments: 1},
		{name: "again, without a question", sending: Sending{Confirm: decline}, status: report.AlreadyPosted, comments: 1},
	} {
		got, err := Attach(t.Context(), b.Bundle, report.Subject{Inspection: b.Inspection}, AttachOptions{Sending: step.sending, Address: issue.address, FileName: apptest.Bug})
		if got.Status != step.status || !errors.Is(err, step.err) || issue.count() != step.comments {
			t.Fatalf("%s: got %s, %v and %d comments", step.name, got.Status, err, issue.count())
		}
		if err != nil && !strings.Contains(err.Error(), "still in "+apptest.Bug) {
			t.Errorf("%s: %q does not say where the bundle is", step.name, err)
		}
	}
	if fetched := apptest.Open(t, issue.address); fetched.Digest != b.Digest {
		t.Errorf("the issue has %s, not %s", fetched.Digest, b.Digest)
	}
}

func TestAResultIsPostedOnceForEachAnswer(t *testing.T) {
	apptest.NewUser(t)
	b, issue := apptest.Open(t, apptest.Bug), newIssue(t)
	options := ResultOptions{Sending: Sending{Confirm: agree}, Comment: true}
	if err := options.Check(b.Kind); err == nil {
		t.Error("a comment on no issue passes the check")
	}
	options.Issue = issue.address
	for i, step := range []struct {
		verdict schemas.Verdict
		status  string
	}{{schemas.Reproduced, report.Posted}, {schemas.Reproduced, report.AlreadyPosted}, {schemas.Passed, report.Posted}} {
		receipt := schemas.Receipt{Subject: b.Digest, Created: time.Unix(int64(i), 0), Runs: []schemas.Replay{{Verdict: step.verdict}}}
		posted, err := Result(t.Context(), b, receipt, options)
		if err != nil || posted.Status != step.status || posted.Delivery != "none" {
			t.Fatalf("result %d: got %+v, %v", i, posted, err)
		}
	}
	if receipts := apptest.Open(t, apptest.Bug).Receipts; len(receipts) > 0 {
		t.Errorf("comments alone have recorded %d receipts", len(receipts))
	}
}

func TestRecord(t *testing.T) {
	apptest.NewUser(t)
	b := apptest.Open(t, apptest.Bug)
	var file string
	receipt := schemas.Receipt{Subject: b.Digest, Runs: []schemas.Replay{{Verdict: schemas.Passed}}}
	posted, err := Result(t.Context(), b, receipt, ResultOptions{Record: true, Recorded: func(name string) { file = name }})
	if posted != nil || err != nil || file != apptest.Bug {
		t.Fatalf("got %v and %v, in %q", posted, err, file)
	}
	if inFile := apptest.Open(t, file).Receipts; len(inFile) != 1 || len(b.Receipts) != 1 || inFile[0].Signer.Trusted != "you" {
		t.Errorf("the file has %+v, and the open bundle %d receipts", inFile, len(b.Receipts))
	}
}

func TestGistFormatIsStable(t *testing.T) {
	receipt := schemas.Receipt{
		Bisection: &schemas.Bisection{Outcome: schemas.Found, Boundary: schemas.Boundary{Package: "toy", LastGood: "1", FirstBad: "2"}, Culprit: "toy"},
		Runs:      []schemas.Replay{{Verdict: schemas.Passed, Device: "cpu", Packages: map[string]string{"toy": "1"}}},
	}
	machine := "none" + strings.Repeat("\n", 11)
	if got, want := gist(receipt), "found{toy 1 2   [] []}toy[]"+machine+"passedcpumap[toy:1] []"+machine; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
