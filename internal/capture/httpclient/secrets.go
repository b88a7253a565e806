package httpclient

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// minSecret spares values such as "1" or "on": replacing those would garble
// messages and hide nothing.
const minSecret = 4

// ParseURL reads an http or https URL; without a scheme it means http. Its
// errors never quote the text, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	if scheme, _, found := strings.Cut(text, "://"); !found || strings.ContainsAny(scheme, ":/?") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	// An unescaped / or # in a password moves the rest of it out of the user part.
	if err != nil || u.User == nil && strings.Contains(u.Path+u.Fragment, "@") && u.Port() != "" && !strings.Contains(u.Path, "/@") {
		return nil, errors.New("the URL is malformed; write it like http://host:6060, and percent-encode any password")
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL must begin with http:// or https://")
	}
	if u.Hostname() == "" {
		if u.Port() == "" {
			return nil, errors.New("the URL names no host; write it like http://host:6060")
		}
		u.Host = "localhost:" + u.Port()
	}
	if n, err := strconv.Atoi(port(u)); err != nil || n < 1 || n > 65535 {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	u.Fragment, u.RawFragment = "", ""
	return u, nil
}

// Public is u without the parts that may hold secrets: user, password and query.
func Public(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// Redact hides the client's secrets in text that a server may have echoed.
func (c *Client) Redact(text string) string { return c.secrets.Replace(text) }

// secretsOf hides each secret as it was given, and as a URL would escape it.
func secretsOf(header http.Header, urls []*url.URL) *strings.Replacer {
	var secrets []string
	for name, values := range header {
		if name == "User-Agent" || name == "Host" || name == "Accept" {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, headerSecrets(value)...)
		}
	}
	for _, u := range urls {
		secrets = append(secrets, urlSecrets(u)...)
	}
	// The replacer prefers earlier entries, and one secret may begin another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			pairs = append(pairs, secret, "REDACTED", url.QueryEscape(secret), "REDACTED")
		}
	}
	return strings.NewReplacer(pairs...)
}

// headerSecrets gives a header's value, and each part that a server may echo alone: a
// token, a password, a cookie.
func headerSecrets(value string) []string {
	secrets := []string{value}
	if _, credential, found := strings.Cut(value, " "); found {
		secrets = append(secrets, credential)
		if decoded, err := base64.StdEncoding.DecodeString(credential); err == nil {
			_, password, _ := strings.Cut(string(decoded), ":")
			secrets = append(secrets, password)
		}
	}
	for cookie := range strings.SplitSeq(value, ";") {
		_, content, _ := strings.Cut(cookie, "=")
		secrets = append(secrets, content)
	}
	return secrets
}

// urlSecrets takes every query value for one, since nothing says which is a token.
func urlSecrets(u *url.URL) (secrets []string) {
	if u.User != nil {
		password, _ := u.User.Password()
		pair := u.User.Username() + ":" + password
		// A user without a password is a token.
		secrets = append(secrets, cmp.Or(password, u.User.Username()), base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, found := strings.Cut(parameter, "=")
		if !found {
			value = name
		}
		decoded, _ := url.QueryUnescape(value) // empty where malformed
		secrets = append(secrets, value, decoded)
	}
	return secrets
}
