package kafka

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace-engine/millrace/connectors"
)

// login is a SASL mechanism and its credentials.
type login struct {
	name     string
	jaas     map[string]string
	tokenURL string
}

func readLogin(properties *connectors.Options) *login {
	properties.Required("sasl.mechanism")
	l := &login{
		name: properties.Choice("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"),
		jaas: parseJAAS(properties.String("sasl.jaas.config", "")),
	}
	needed := []string{"username", "password"}
	if l.name == "OAUTHBEARER" {
		l.tokenURL, needed = properties.Required("sasl.oauthbearer.token.endpoint.url"), []string{"clientId", "clientSecret"}
		l.jaas["clientId"] = properties.String("sasl.oauthbearer.client.credentials.client.id", l.jaas["clientId"])
		l.jaas["clientSecret"] = properties.String("sasl.oauthbearer.client.credentials.client.secret", l.jaas["clientSecret"])
		l.jaas["scope"] = properties.String("sasl.oauthbearer.scope", l.jaas["scope"])
	}
	if !strings.HasPrefix(l.tokenURL, "file:") && (l.jaas[needed[0]] == "" || l.jaas[needed[1]] == "") {
		properties.Fail("sasl.jaas.config", `must have the form: LOGIN_MODULE required %s="..." %s="...";`, needed[0], needed[1])
	}
	return l
}

var (
	jaasOption = regexp.MustCompile(`([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// parseJAAS returns the options of a login module. The module's name, which Flink shades, says nothing more.
func parseJAAS(config string) map[string]string {
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(config, -1) {
		options[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3]+match[4], "$1")
	}
	return options
}

func (l *login) mechanism(ctx context.Context) sasl.Mechanism {
	user, password := l.jaas["username"], l.jaas["password"]
	salted := scram.Auth{User: user, Pass: password, IsToken: l.jaas["tokenauth"] == "true"}
	switch l.name {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		return salted.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return salted.AsSha512Mechanism()
	}
	extensions := map[string]string{}
	for key, value := range l.jaas {
		if name, isExtension := strings.CutPrefix(key, "extension_"); isExtension {
			extensions[name] = value
		}
	}
	token := l.tokens(ctx)
	return oauth.Oauth(func(context.Context) (auth oauth.Auth, err error) {
		auth.Extensions = extensions
		auth.Token, err = token()
		return auth, err
	})
}

// tokens returns what gives a token that has not expired: from a file that someone keeps fresh, or from a server.
func (l *login) tokens(ctx context.Context) func() (string, error) {
	if path, isFile := strings.CutPrefix(l.tokenURL, "file:"); isFile {
		return func() (string, error) {
			token, err := os.ReadFile(strings.TrimPrefix(path, "//"))
			return strings.TrimSpace(string(token)), err
		}
	}
	config := clientcredentials.Config{ClientID: l.jaas["clientId"], ClientSecret: l.jaas["clientSecret"], TokenURL: l.tokenURL,
		Scopes: strings.Fields(l.jaas["scope"])}
	// The last offsets are committed after the job's context has ended.
	source := config.TokenSource(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: 10 * time.Second}))
	return func() (string, error) {
		token, err := source.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}
