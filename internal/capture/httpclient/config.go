package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/smallfile"
)

// Config is how to authenticate to a server, and how to trust it.
type Config struct {
	// Headers are "Name: value", or "@file" for a file of such lines.
	Headers []string
	// BearerTokenFile holds a token for the Authorization header.
	BearerTokenFile string
	// BasicAuth is "user:password".
	BasicAuth string
	// CAFile holds PEM certificates to trust beside the system's.
	CAFile string
	// CertFile and KeyFile are a client certificate. One file may hold both.
	CertFile, KeyFile string
	// Compress asks for gzip, which costs the server CPU and allocation.
	Compress bool
}

const maxFile = 4 * units.MiB

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// header never quotes a value in an error, as it may be a secret.
func (c Config) header() (http.Header, error) {
	header := http.Header{}
	lines, err := c.headerLines()
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !headerName.MatchString(name) {
			return nil, errors.New("a --header is malformed; write it as 'Name: value'")
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fmt.Errorf("the value of the %s header has a line break or another control character; remove it", name)
		}
		header.Add(name, value)
	}
	if len(header.Values("Authorization")) > 1 {
		return nil, errors.New("give only one of --bearer-token-file, --basic-auth and an Authorization header")
	}
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", userAgent)
	}
	return header, nil
}

const userAgent = "gctriage"

// headerLines gives every way to authenticate as "Name: value", so that all are
// checked and redacted alike.
func (c Config) headerLines() (lines []string, err error) {
	for _, header := range c.Headers {
		path, isFile := strings.CutPrefix(header, "@")
		if !isFile {
			lines = append(lines, header)
			continue
		}
		text, err := readFile("--header", path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			if strings.TrimSpace(line) != "" {
				lines = append(lines, line)
			}
		}
	}
	if c.BearerTokenFile != "" {
		text, err := readFile("--bearer-token-file", c.BearerTokenFile)
		if err != nil {
			return nil, err
		}
		token := strings.TrimSpace(string(text))
		if token == "" {
			return nil, fmt.Errorf("--bearer-token-file: %s is empty; put the token in it", c.BearerTokenFile)
		}
		lines = append(lines, "Authorization: Bearer "+token)
	}
	if c.BasicAuth != "" {
		if !strings.Contains(c.BasicAuth, ":") {
			return nil, errors.New("--basic-auth has no password; write it as USER:PASSWORD")
		}
		lines = append(lines, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(c.BasicAuth)))
	}
	return lines, nil
}

// tls trusts the system's authorities, and those of CAFile besides.
func (c Config) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if c.CAFile != "" {
		certificates, err := readFile("--ca-file", c.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("--ca-file: %s holds no certificate; give a PEM file", c.CAFile)
		}
	}
	if c.CertFile == "" {
		if c.KeyFile != "" {
			return nil, errors.New("--key-file needs --cert-file")
		}
		return config, nil
	}
	certificate, err := readFile("--cert-file", c.CertFile)
	if err != nil {
		return nil, err
	}
	key := certificate
	if c.KeyFile != "" {
		if key, err = readFile("--key-file", c.KeyFile); err != nil {
			return nil, err
		}
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("--cert-file and --key-file must be a PEM certificate and its key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func readFile(flag, path string) ([]byte, error) {
	data, err := smallfile.Text(path, maxFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; is it the right file?", flag, err)
	}
	return data, nil
}
