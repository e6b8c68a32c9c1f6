package pyenv

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// connect returns the proxy and TLS settings for the package sources, and configures uv to match. Both trust what pip trusts.
func connect(settings *uvSettings, pip map[string]string) pyindex.Connection {
	c := pyindex.Connection{
		CertFile:     cmp.Or(os.Getenv("SSL_CERT_FILE"), pip["cert"], existingFile("REQUESTS_CA_BUNDLE"), existingFile("CURL_CA_BUNDLE")),
		ClientCert:   cmp.Or(os.Getenv("SSL_CLIENT_CERT"), pip["client-cert"]),
		HTTPProxy:    settings.text("", "http-proxy"),
		HTTPSProxy:   settings.text("", "https-proxy"),
		NoProxy:      strings.Join(settings.texts("", "no-proxy"), ","),
		TrustedHosts: slices.Concat(settings.texts("UV_INSECURE_HOST", "allow-insecure-host"), strings.Fields(pip["trusted-host"])),
	}
	if proxy := pip["proxy"]; proxy != "" && c.HTTPProxy+c.HTTPSProxy == "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		c.HTTPProxy, c.HTTPSProxy = proxy, proxy
		settings.set("HTTP_PROXY", proxy)
		settings.set("HTTPS_PROXY", proxy)
	}
	settings.set("SSL_CERT_FILE", c.CertFile)
	settings.set("SSL_CLIENT_CERT", c.ClientCert)
	settings.set("UV_INSECURE_HOST", strings.Join(c.TrustedHosts, " "))
	if provider := pip["keyring-provider"]; settings.text("UV_KEYRING_PROVIDER", "keyring-provider") == "" && (provider == "subprocess" || provider == "import") {
		settings.set("UV_KEYRING_PROVIDER", "subprocess")
	}
	// By default uv trusts only its built-in certificate authorities. Given a certificate file, it trusts only that file.
	if _, err := os.Stat(systemCertificates); err == nil && c.CertFile != "" && os.Getenv("SSL_CERT_DIR") == "" {
		settings.set("SSL_CERT_DIR", systemCertificates)
	}
	if c.CertFile == "" && systemHasAuthorities() {
		settings.set("UV_NATIVE_TLS", "1") // its name in older versions
		settings.set("UV_SYSTEM_CERTS", "1")
	}
	return c
}

// existingFile returns the file that an environment variable names, or "" if it does not exist. A
// variable that was set for another program may be stale.
func existingFile(variable string) string {
	if info, err := os.Stat(os.Getenv(variable)); err != nil || info.IsDir() {
		return ""
	}
	return os.Getenv(variable)
}

const systemCertificates = "/etc/ssl/certs"

func systemHasAuthorities() bool {
	return runtime.GOOS != "linux" || slices.ContainsFunc([]string{systemCertificates, "/etc/pki/tls/certs"}, func(folder string) bool {
		entries, _ := os.ReadDir(folder)
		return len(entries) > 0
	})
}
