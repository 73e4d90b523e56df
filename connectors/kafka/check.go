package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// creationPatience is how long a topic that has just been asked for may take to appear.
const creationPatience = 3 * time.Second

// check runs checks with a client of their own.
func (s *settings) check(ctx context.Context, checks func(context.Context, client) error, more ...kgo.Opt) error {
	c, err := s.brokers.connect(ctx, more...)
	if err != nil {
		return s.Options.Hide(err)
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*s.brokers.timeout)
	defer cancel()
	if err := c.Ping(ctx); err != nil {
		return s.Options.Hide(fmt.Errorf("cannot reach a broker at %s: %w", s.Options.Written("properties.bootstrap.servers"), err))
	}
	return s.Options.Hide(checks(ctx, c))
}

// Check implements [connectors.Checker].
func (s *source) Check(ctx context.Context) error {
	return s.check(ctx, func(ctx context.Context, c client) error {
		topics, err := s.findTopics(ctx, c)
		if err == nil {
			err = c.checkTopics(ctx, topics, kmsg.ACLOperationRead)
		}
		if err != nil || !s.reading.commits || len(topics) == 0 {
			return err
		}
		return c.checkGroup(ctx, s.reading.group, topics[0])
	})
}

func (c client) checkTopics(ctx context.Context, topics []kmsg.MetadataResponseTopic, operations ...kmsg.ACLOperation) error {
	for _, topic := range topics {
		name, err := *topic.Topic, kerr.ErrorForCode(topic.ErrorCode)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			others, _ := c.admin.ListTopics(ctx) // Only for a hint.
			return fmt.Errorf("there is no topic %s%s", name, suggest.Hint(name, others.Names()))
		}
		for _, operation := range operations {
			const unknown = math.MinInt32
			if errors.Is(err, kerr.TopicAuthorizationFailed) || err == nil && topic.AuthorizedOperations != unknown && topic.AuthorizedOperations&(1<<operation) == 0 {
				return connectors.Permanent{Err: fmt.Errorf("the login needs the privilege %s on topic %s", operation, name)}
			}
		}
		if err != nil && !kerr.IsRetriable(err) {
			return fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return nil
}

// checkGroup commits to a partition that cannot exist, which a broker looks at only if the login may commit.
func (c client) checkGroup(ctx context.Context, group string, topic kmsg.MetadataResponseTopic) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{
		{Topic: *topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: math.MaxInt32}}},
	}
	response, err := request.RequestWith(ctx, c)
	if err == nil && len(response.Topics) > 0 && len(response.Topics[0].Partitions) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		return fmt.Errorf("the login needs the privilege READ on group %s, to commit offsets to it", group)
	}
	return nil
}

// Check implements [connectors.Checker]. Brokers that create topics on first use do so now.
func (s *sink) Check(ctx context.Context) error {
	probe := s.writing.idPrefix + "-check"
	return s.check(ctx, func(ctx context.Context, c client) error {
		err := persist(ctx, creationPatience, func(context.Context) error {
			if len(s.topics) == 0 {
				return nil
			}
			topics, err := c.describe(ctx, true, s.topics...)
			return errors.Join(err, c.checkTopics(ctx, topics, kmsg.ACLOperationWrite))
		})
		if err != nil || !s.writing.exactlyOnce {
			return err
		}
		if err := c.checkMarkers(ctx, s.writing.markerTopic); err != nil {
			return err
		}
		switch _, _, err := c.ProducerID(ctx); {
		case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
			return fmt.Errorf("the login needs the privilege WRITE on the transactional ids that start with %q, for exactly-once output; "+
				"see 'sink.transactional-id-prefix'", s.writing.idPrefix+"-")
		case isRefusal(err):
			return fmt.Errorf("cannot begin transactions: %w", err)
		}
		return nil
	}, kgo.TransactionalID(probe), kgo.TransactionTimeout(s.writing.transactionTimeout))
}

func (c client) checkMarkers(ctx context.Context, name string) error {
	var topic kmsg.MetadataResponseTopic
	if err := persist(ctx, creationPatience, func(context.Context) (err error) {
		topic, err = c.markerTopic(ctx, name)
		return err
	}); err != nil {
		return err
	}
	if err := c.checkTopics(ctx, []kmsg.MetadataResponseTopic{topic}, kmsg.ACLOperationRead, kmsg.ACLOperationWrite); err != nil {
		return fmt.Errorf("%w. %s", err, markerAdvice)
	}
	described, _ := c.admin.DescribeTopicConfigs(ctx, name) // The login need not be allowed to.
	for _, resource := range described {
		for _, config := range resource.Configs {
			if config.Key == "cleanup.policy" && config.MaybeValue() != "compact" {
				return fmt.Errorf("topic %s has cleanup.policy=%s, and would lose the markers of exactly-once output; make it compact", name, config.MaybeValue())
			}
		}
	}
	return nil
}
