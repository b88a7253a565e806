package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func get(t *testing.T, config Config, address string) (string, error) {
	t.Helper()
	u, err := ParseURL(address)
	if err != nil {
		return "", err
	}
	client, err := New(config, u)
	if err != nil {
		return "", err
	}
	defer client.Close()
	body, err := client.Do(t.Context(), Request{URL: u, Limit: 1000, Timeout: time.Minute})
	return string(body), err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v, want one with %q and no secret", err, text)
	}
}

func TestCredentialsArrive(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Header.Get("X-Team"), r.URL.RawQuery)
	})
	for _, test := range []struct {
		config        Config
		address, want string
	}{
		{Config{}, "a:b@" + host, "Basic YTpi"},
		{Config{}, host + "/?key=k", "key=k"},
		{Config{BasicAuth: "a:b"}, host, "Basic YTpi"},
		{Config{BearerTokenFile: writeFile(t, []byte("\ufeffabc\r\n"))}, host, "Bearer abc"},
		{Config{Headers: []string{"x-team: a: b"}}, host, "a: b"},
		{Config{Headers: []string{"@" + writeFile(t, []byte("X-Team: x\r\n\r\nAuthorization: y\r\n"))}}, host, "yx"},
	} {
		if got, err := get(t, test.config, test.address); got != test.want || err != nil {
			t.Errorf("%+v, %s: got %q, %v; want %q", test.config, test.address, got, err, test.want)
		}
	}
}

func TestMistakesAreExplainedWithoutSecrets(t *testing.T) {
	host := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, test := range []struct {
		config        Config
		address, want string
	}{
		{Config{Headers: []string{"Bearer hunter2"}}, host, "Name: value"},
		{Config{Headers: []string{"A: hunter2\nB: c"}}, host, "line break"},
		{Config{BasicAuth: "hunter2"}, host, "USER:PASSWORD"},
		{Config{BasicAuth: "a:hunter2", Headers: []string{"Authorization: x"}}, host, "only one"},
		{Config{BearerTokenFile: writeFile(t, nil)}, host, "is empty"},
		{Config{CAFile: writeFile(t, []byte("hunter2"))}, host, "no certificate"},
		{Config{KeyFile: "key"}, host, "needs --cert-file"},
		{Config{}, "http://a:hunter2/x@" + host, "malformed"},
		{Config{}, "http://a:1/hunter2@" + host, "malformed"},
		{Config{}, "ftp://a:hunter2@" + host, "http://"},
		{Config{}, "http://", "no host"},
		{Config{}, "127.0.0.1:70000", "port"},
	} {
		_, err := get(t, test.config, test.address)
		wantError(t, err, test.want)
	}
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("bad request ", r.URL, r.Header, password), http.StatusInternalServerError)
	})
	for address, config := range map[string]Config{
		"a:hunter2@" + host:      {},
		host + "/?token=hunter2": {},
		host + "/a":              {BasicAuth: "a:hunter2"},
		host + "/b":              {Headers: []string{"Cookie: a=b; session=hunter2"}},
	} {
		_, err := get(t, config, address)
		wantError(t, err, "REDACTED")
	}
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		targets := map[string]string{"/away": "http://" + other + "/?hunter2", "/near": "http://" + r.Host + "/end", "/loop": "/loop"}
		if to := targets[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Get("Authorization"))
	})
	_, err := get(t, Config{}, host+"/away")
	wantError(t, err, "another host")
	_, err = get(t, Config{}, host+"/loop")
	wantError(t, err, "loop")
	if got, err := get(t, Config{}, "a:b@"+host+"/near"); got != "Basic YTpi" {
		t.Errorf("redirect on the same host: got %q, %v; want the credentials", got, err)
	}
}

func TestFailures(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("x", 4096))
			}
		case "/torn":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "part")
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	closed := httptest.NewServer(nil)
	closed.Close()
	for address, want := range map[string]string{
		host:              "wants credentials",
		"a:b@" + host:     "rejected the credentials",
		host + "/endless": "larger than the cap",
		host + "/torn":    "closed the connection",
		"https://" + host: "does not speak TLS",
		closed.URL:        "connection refused",
	} {
		_, err := get(t, Config{}, address)
		wantError(t, err, want)
	}
}

func TestTimeoutDiffersFromInterrupt(t *testing.T) {
	u, _ := ParseURL(serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	client, _ := New(Config{})
	if _, err := client.Do(t.Context(), Request{URL: u, Timeout: time.Millisecond}); KindOf(err) != TimedOut {
		t.Errorf("got %v, want a timeout", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := client.Do(ctx, Request{URL: u, Timeout: time.Minute}); KindOf(err) != Interrupted {
		t.Errorf("got %v, want an interrupt", err)
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certFile := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	keyFile := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	_, err = get(t, Config{}, server.URL)
	wantError(t, err, "--ca-file")
	_, err = get(t, Config{CAFile: certFile}, server.URL)
	wantError(t, err, "--cert-file")
	if got, err := get(t, Config{CAFile: certFile, CertFile: certFile, KeyFile: keyFile}, server.URL); got != "1" {
		t.Errorf("got %q, %v; want 1 client certificate", got, err)
	}
}
