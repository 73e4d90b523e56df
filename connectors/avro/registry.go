package avro

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/javatls"
)

// registryPatience is how long a registry that is down is waited for.
const registryPatience = 30 * time.Second

var errNoSchema = errors.New("the registry has no Avro schema with that ID")

// registry is a Confluent schema registry.
type registry struct {
	options *connectors.Options
	subject string
	client  func() (*sr.Client, error)
}

func newRegistry(table connectors.Table) *registry {
	options := table.Options.Under(confluentName + ".")
	urlKey := "url"
	if _, old := options.Lookup("schema-registry.url"); old {
		urlKey = "schema-registry.url"
	}
	var addresses []string
	var settings []sr.ClientOpt
	for address := range strings.SplitSeq(options.Required(urlKey), ",") {
		parsed, err := url.Parse(strings.TrimSpace(address))
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			options.Fail(urlKey, "must be URLs that start with http:// or https://")
			break
		}
		if password, has := parsed.User.Password(); has {
			settings = append(settings, sr.BasicAuth(parsed.User.Username(), password))
		}
		parsed.User = nil // Errors show the URL.
		addresses = append(addresses, strings.TrimSuffix(parsed.String(), "/"))
	}
	options.Choice("basic-auth.credentials-source", "USER_INFO", "URL")
	if user, password, has := strings.Cut(options.String("basic-auth.user-info", ""), ":"); has {
		settings = append(settings, sr.BasicAuth(user, password))
	}
	options.Choice("bearer-auth.credentials-source", "STATIC_TOKEN")
	if token, given := options.Lookup("bearer-auth.token"); given {
		settings = append(settings, sr.BearerToken(token))
	}
	tls := javatls.Read(options, table.Dir)
	return &registry{options: options, subject: options.String("subject", options.String("schema-registry.subject", table.Subject)),
		client: sync.OnceValues(func() (*sr.Client, error) {
			config, err := tls.Config()
			if err != nil {
				return nil, err
			}
			return sr.NewClient(append(settings, sr.URLs(addresses...), sr.DialTLSConfig(config))...)
		})}
}

// ask waits for a registry that is down, but not for one that refuses.
func ask[Answer any](r *registry, question func(context.Context, *sr.Client) (Answer, error)) (answer Answer, err error) {
	client, err := r.client()
	if err != nil {
		return answer, err
	}
	return backoff.Retry(context.Background(), func() (Answer, error) {
		answer, err := question(context.Background(), client)
		if refusal, answered := errors.AsType[*sr.ResponseError](err); answered &&
			refusal.StatusCode < http.StatusInternalServerError && refusal.StatusCode != http.StatusTooManyRequests {
			return answer, backoff.Permanent(fmt.Errorf("the schema registry answers with status %d: %w", refusal.StatusCode, err))
		} else if err != nil {
			return answer, fmt.Errorf("the schema registry %w: %w", connectors.ErrUnreachable, err)
		}
		return answer, nil
	}, backoff.WithMaxElapsedTime(registryPatience))
}

func (r *registry) schema(id uint32) (avro.Schema, error) {
	const schemaNotFound = 40403
	found, err := ask(r, func(ctx context.Context, client *sr.Client) (sr.Schema, error) {
		return client.SchemaByID(ctx, int(id))
	})
	if refusal, answered := errors.AsType[*sr.ResponseError](err); answered && refusal.ErrorCode == schemaNotFound || err == nil && found.Type != sr.TypeAvro {
		return nil, errNoSchema
	}
	var schema avro.Schema
	if err == nil {
		schema, err = r.parse(found, new(avro.SchemaCache), map[sr.SchemaReference]bool{})
	}
	if err != nil {
		return nil, r.options.Hide(fmt.Errorf("schema %d: %w", id, err))
	}
	return schema, nil
}

// parse first reads the schemas that one refers to, which define types that it uses.
func (r *registry) parse(schema sr.Schema, named *avro.SchemaCache, seen map[sr.SchemaReference]bool) (avro.Schema, error) {
	for _, reference := range schema.References {
		if seen[reference] {
			continue
		}
		seen[reference] = true
		found, err := ask(r, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
			return client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		})
		if err == nil {
			_, err = r.parse(found.Schema, named, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	return avro.ParseWithCache(schema.Schema, "", named)
}

func (r *registry) register(schema string) (uint32, error) {
	id, err := ask(r, func(ctx context.Context, client *sr.Client) (int, error) {
		return client.RegisterSchema(ctx, r.subject, sr.Schema{Schema: schema}, -1, -1)
	})
	if err != nil {
		err = r.options.Hide(fmt.Errorf("cannot register the schema under subject %s: %w", r.subject, err))
	}
	return uint32(id), err
}
