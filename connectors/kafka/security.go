package kafka

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/javatls"
)

// security is a table's TLS and SASL properties.
type security struct {
	encrypted bool
	tls       javatls.Settings
	login     *login // Nil without SASL.
}

func readSecurity(properties *connectors.Options, dir string) security {
	protocol := properties.Choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	s := security{encrypted: strings.HasSuffix(protocol, "SSL"), tls: javatls.Read(properties, dir)}
	if !s.encrypted && s.tls.HasStores() {
		properties.Fail("security.protocol", "must be 'SSL' or 'SASL_SSL' for the certificates to be used")
	}
	if strings.HasPrefix(protocol, "SASL") {
		s.login = readLogin(properties)
	} else if _, given := properties.Lookup("sasl.jaas.config"); given {
		properties.Fail("security.protocol", "must be 'SASL_SSL' or 'SASL_PLAINTEXT' for the login to be used")
	}
	return s
}

func (s security) options(ctx context.Context) (options []kgo.Opt, err error) {
	if s.login != nil {
		options = append(options, kgo.SASL(s.login.mechanism(ctx)))
	}
	if !s.encrypted {
		return options, nil
	}
	config, err := s.tls.Config()
	return append(options, kgo.DialTLSConfig(config)), err
}
