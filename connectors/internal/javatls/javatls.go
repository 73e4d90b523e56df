// Package javatls reads the ssl.* options of Kafka's Java clients, for stores that are PEM.
package javatls

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
)

const exportAdvice = "export a Java store with `keytool -list -rfc` or `openssl pkcs12 -nodes`"

// Settings say whom a client trusts, and who it is.
type Settings struct {
	anyHost                   bool
	trusted, certificate, key pemSource
}

// pemSource is PEM text, or else a file of it.
type pemSource struct{ text, path string }

// Read takes the options, whose paths are relative to dir. It does no I/O.
func Read(options *connectors.Options, dir string) Settings {
	source := func(textKey, pathKey string) pemSource {
		p := pemSource{options.String(textKey, ""), options.String(pathKey, "")}
		if p.path != "" && !filepath.IsAbs(p.path) {
			p.path = filepath.Join(dir, p.path)
		}
		return p
	}
	for _, key := range []string{"ssl.truststore.type", "ssl.keystore.type"} {
		if !strings.EqualFold(options.String(key, "PEM"), "PEM") {
			options.Fail(key, "must be 'PEM'; %s", exportAdvice)
		}
	}
	for _, key := range []string{"ssl.truststore.password", "ssl.keystore.password", "ssl.key.password"} {
		if _, given := options.Lookup(key); given {
			options.Fail(key, "is not supported, since certificates and keys are read as plain PEM; %s", exportAdvice)
		}
	}
	return Settings{
		anyHost:     options.Choice("ssl.endpoint.identification.algorithm", "https", "") == "",
		trusted:     source("ssl.truststore.certificates", "ssl.truststore.location"),
		certificate: source("ssl.keystore.certificate.chain", "ssl.keystore.location"),
		key:         source("ssl.keystore.key", "ssl.keystore.location"),
	}
}

// HasStores reports whether any certificate or key was given.
func (s Settings) HasStores() bool { return s.trusted != pemSource{} || s.key != pemSource{} }

// Config reads the files that the options name.
func (s Settings) Config() (*tls.Config, error) {
	trusted, trustedErr := s.trusted.read()
	certificate, certificateErr := s.certificate.read()
	key, keyErr := s.key.read()
	if err := errors.Join(trustedErr, certificateErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.trusted != (pemSource{}) {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, fmt.Errorf("the trust store has no PEM certificate in it; %s", exportAdvice)
		}
	}
	if s.key != (pemSource{}) {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("the key store cannot be used: %w; %s", err, exportAdvice)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if s.anyHost {
		config.InsecureSkipVerify = true // It is the only way to leave out the host's name. The chain is still verified.
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// pemBoundary finds the lines that PEM needs apart, and that a property often has run together.
var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z ]+-----)\s*`)

func (p pemSource) read() ([]byte, error) {
	if p.text != "" || p.path == "" {
		return []byte(pemBoundary.ReplaceAllString(p.text, "\n$1\n")), nil
	}
	return os.ReadFile(p.path)
}
