package kafka

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-engine/millrace/connectors"
)

// HasRows implements [connectors.Auditable]. Records of aborted transactions do not count.
func (s *sink) HasRows(ctx context.Context) (has bool, _ error) {
	err := s.audit(ctx, func(ctx context.Context, c client) error {
		topics, err := s.findTopics(ctx, c)
		for _, topic := range topics {
			if refusal := kerr.ErrorForCode(topic.ErrorCode); refusal != nil && !errors.Is(refusal, kerr.UnknownTopicOrPartition) {
				return refusal
			}
			for _, partition := range topic.Partitions {
				for _, err := range c.committed(ctx, topic, partition.Partition) {
					has = err == nil
					return err
				}
			}
		}
		return err
	})
	return has, err
}

// Signed implements [connectors.Auditable].
func (s *sink) Signed(signature string) connectors.Sink {
	signed := *s
	signed.signature = s.signatureStart() + signature
	return &signed
}

// signatureStart tells this table's signatures from those of others that share its marker topic.
func (s *sink) signatureStart() string {
	if s.pattern != nil {
		return "@" + s.pattern.String() + "@"
	}
	return "@" + strings.Join(s.topics, ";") + "@"
}

// Signatures implements [connectors.Auditable].
func (s *sink) Signatures(ctx context.Context) (signatures []string, _ error) {
	if !s.writing.exactlyOnce {
		return nil, connectors.ErrUnsigned
	}
	err := s.audit(ctx, func(ctx context.Context, c client) error {
		return c.readMarkers(ctx, s.writing.markerTopic, func(r record) {
			if _, signature, signed := strings.Cut(string(r.key), s.signatureStart()); signed {
				signatures = append(signatures, signature)
			}
		})
	})
	return signatures, err
}

// audit has the patience to wait for the transaction of a job that was killed.
func (s *sink) audit(ctx context.Context, read func(context.Context, client) error) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	c, err := s.brokers.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return persist(ctx, s.brokers.patience, func(ctx context.Context) error { return read(ctx, c) })
}
