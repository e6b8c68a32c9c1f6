package tracker

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func refusal(a *api, r request, status int) string {
	return a.explain(r, &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(""))}).Error()
}

func TestAScopedJiraTokenGoesThroughTheGateway(t *testing.T) {
	t.Setenv("JIRA_API_TOKEN", "scoped")
	t.Setenv("JIRA_EMAIL", "someone@example.org")
	for cloud, base := range map[string]string{"": "https://thing.atlassian.net", "c-1": "https://api.atlassian.com/ex/jira/c-1"} {
		t.Setenv("JIRA_CLOUD_ID", cloud)
		c, err := Open(t.Context(), "https://thing.atlassian.net/browse/KEY-1") // this URL needs no request
		if err != nil {
			t.Fatal(err)
		}
		link := c.service.(*jira).attachment(jiraAttachment{Content: "https://thing.atlassian.net/rest/api/2/attachment/content/7"}).URL
		if c.api.base != base+"/rest/api/2" || link != c.api.base+"/attachment/content/7" {
			t.Errorf("with %q, the API is at %s and an attachment at %s", cloud, c.api.base, link)
		}
		if message := refusal(c.api, request{}, http.StatusUnauthorized); strings.Contains(message, "JIRA_CLOUD_ID") != (cloud == "") {
			t.Errorf("with %q: %s", cloud, message)
		}
	}
}

func TestAFineGrainedTokenIsNamedWhereAnAttachmentOrACommentIsRefused(t *testing.T) {
	site := &url.URL{Scheme: "https", Host: "github.com"}
	for secret, named := range map[string]bool{"github_pat_1": true, "ghp_1": false} {
		a := &api{site: site, token: newToken(GitHub, site, secret, "GH_TOKEN", "set it")}
		// The first try has no token, and its error is the one that is shown.
		if message := refusal(a, request{stream: true, anonymous: true}, http.StatusNotFound); strings.Contains(message, "fine-grained") != named {
			t.Errorf("with %s: %s", secret, message)
		}
		if message := refusal(a, request{method: http.MethodPost}, http.StatusForbidden); strings.Contains(message, "public_repo") != named {
			t.Errorf("with %s: %s", secret, message)
		}
	}
}
