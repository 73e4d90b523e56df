package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/connectors"
)

// security is a table's TLS and SASL properties.
type security struct {
	tls, anyHost     bool
	trusted          pemSource
	certificate, key pemSource
	login            *login // Nil without SASL.
}

// pemSource is PEM text, or else a file of it.
type pemSource struct{ text, path string }

func readSecurity(properties *connectors.Options, dir string) security {
	protocol := properties.Choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	source := func(textKey, pathKey string) pemSource {
		p := pemSource{properties.String(textKey, ""), properties.String(pathKey, "")}
		if p.path != "" && !filepath.IsAbs(p.path) {
			p.path = filepath.Join(dir, p.path)
		}
		return p
	}
	s := security{
		tls:         strings.HasSuffix(protocol, "SSL"),
		anyHost:     properties.Choice("ssl.endpoint.identification.algorithm", "https", "") == "",
		trusted:     source("ssl.truststore.certificates", "ssl.truststore.location"),
		certificate: source("ssl.keystore.certificate.chain", "ssl.keystore.location"),
		key:         source("ssl.keystore.key", "ssl.keystore.location"),
	}
	for _, key := range []string{"ssl.truststore.type", "ssl.keystore.type"} {
		if !strings.EqualFold(properties.String(key, "PEM"), "PEM") {
			properties.Fail(key, "must be 'PEM'; %s", exportAdvice)
		}
	}
	for _, key := range []string{"ssl.truststore.password", "ssl.keystore.password", "ssl.key.password"} {
		if _, given := properties.Lookup(key); given {
			properties.Fail(key, "is not supported, since certificates and keys are read as plain PEM; %s", exportAdvice)
		}
	}
	if !s.tls && (s.trusted != pemSource{} || s.key != pemSource{}) {
		properties.Fail("security.protocol", "must be 'SSL' or 'SASL_SSL' for the certificates to be used")
	}
	if strings.HasPrefix(protocol, "SASL") {
		s.login = readLogin(properties)
	} else if _, given := properties.Lookup("sasl.jaas.config"); given {
		properties.Fail("security.protocol", "must be 'SASL_SSL' or 'SASL_PLAINTEXT' for the login to be used")
	}
	return s
}

const exportAdvice = "export a Java store with `keytool -list -rfc` or `openssl pkcs12 -nodes`"

func (s security) options(ctx context.Context) (options []kgo.Opt, err error) {
	if s.login != nil {
		options = append(options, kgo.SASL(s.login.mechanism(ctx)))
	}
	if !s.tls {
		return options, nil
	}
	config, err := s.tlsConfig()
	return append(options, kgo.DialTLSConfig(config)), err
}

func (s security) tlsConfig() (*tls.Config, error) {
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
