package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
)

// brokers is how to reach a Kafka cluster.
type brokers struct {
	seeds    []string
	clientID string
	timeout  time.Duration // Of one request.
	patience time.Duration // With brokers that are out of reach, when starting or writing.
	security security
}

// javaOnly are the properties that tune only Kafka's Java client, or that exactly-once processing settles.
var javaOnly = strings.Fields(`acks allow.auto.create.topics auto.commit.interval.ms batch.size buffer.memory check.crcs
	client.dns.lookup client.id.prefix client.rack connections.max.idle.ms default.api.timeout.ms enable.auto.commit enable.idempotence
	fetch. flink. heartbeat.interval.ms key.deserializer key.serializer linger.ms max.block.ms max.in.flight.requests.per.connection
	max.partition.fetch.bytes max.poll. metadata. metric.reporters metrics. partition.assignment.strategy partition.discovery.interval.ms
	receive.buffer.bytes reconnect. register.consumer.metrics retries retry. sasl.login. send.buffer.bytes session.timeout.ms socket.
	ssl.enabled.protocols ssl.protocol value.deserializer value.serializer`)

func readBrokers(table connectors.Table) brokers {
	properties := table.Options.Under("properties.")
	b := brokers{
		seeds:    list(strings.ReplaceAll(properties.Required("bootstrap.servers"), ",", ";")),
		clientID: properties.String("client.id", "millrace"),
		timeout:  positive(properties, "request.timeout.ms", 10*time.Second),
		patience: positive(properties, "delivery.timeout.ms", 2*time.Minute),
		security: readSecurity(properties, table.Dir),
	}
	if len(b.seeds) == 0 {
		properties.Fail("bootstrap.servers", "is empty; give a broker as HOST:PORT")
	}
	for i, seed := range b.seeds {
		if _, address, hasListener := strings.Cut(seed, "://"); hasListener {
			b.seeds[i] = address
		}
	}
	properties.Ignore(javaOnly...)
	return b
}

func positive(options *connectors.Options, key string, fallback time.Duration) time.Duration {
	duration := options.Duration(key, fallback)
	if duration <= 0 {
		options.Fail(key, "must be more than zero")
	}
	return duration
}

// client talks to the brokers.
type client struct {
	*kgo.Client
	admin        *kadm.Client
	decompressor kgo.Decompressor
}

func (b brokers) connect(ctx context.Context, more ...kgo.Opt) (client, error) {
	secure, err := b.security.options(ctx)
	if err != nil {
		return client{}, connectors.Permanent{Err: err}
	}
	c, err := kgo.NewClient(slices.Concat(secure, more, []kgo.Opt{
		kgo.SeedBrokers(b.seeds...), kgo.ClientID(b.clientID), kgo.RequestTimeoutOverhead(b.timeout), kgo.RetryTimeout(b.timeout),
		kgo.MetadataMinAge(50 * time.Millisecond), kgo.DisableClientMetrics(), kgo.MaxDecompressBatchBytes(maxBatchBytes),
	})...)
	if err != nil {
		return client{}, connectors.Permanent{Err: err}
	}
	return client{c, kadm.NewClient(c), c.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

// describe asks about some topics, or about all of them. A topic that cannot be described has an error code.
func (c client) describe(ctx context.Context, create bool, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = create, true
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the brokers of 'properties.bootstrap.servers': %w", err)
	}
	return response.Topics, nil
}

// refusals are the answers that asking again will not change.
var refusals = []error{
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, kerr.TopicAuthorizationFailed,
	kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.MessageTooLarge,
	kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTopicException, kerr.InvalidTransactionTimeout,
}

func isRefusal(err error) bool {
	return errors.As(err, new(connectors.Permanent)) || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// persist tries something until it works or is refused, for at most some time.
func persist(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	var last error
	_, err := backoff.Retry(limited, func() (struct{}, error) {
		err := try(limited)
		if last == nil || limited.Err() == nil {
			last = err
		}
		if isRefusal(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err == nil {
		return nil
	}
	return last
}
