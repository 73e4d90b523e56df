package stream

import (
	"fmt"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/stream/internal/process"
)

// Shared is state that every key of a step can read, such as a set of rules. [Broadcast] makes it.
type Shared[S any] struct {
	broadcast
	codec *govalue.Codec[S]
}

// broadcast is an input of process steps that goes to all of their partitions.
type broadcast struct {
	name string
	job  *bridge.Job
	node *dataflow.Node
	open func(*process.Operator) process.Input
}

// Broadcast folds a stream into state that starts as S's zero value. Each partition of a step that lists it in
// [Handlers.Uses] runs update on its own copy, with the values in the same order, so update must depend on nothing
// else. A keyed value is not held back until the broadcast has caught up, but timers are: the step's watermark is the
// least of all its inputs'.
func Broadcast[T, S any](s Stream[T], name string, update func(state S, value T) S) *Shared[S] {
	codec, err := govalue.CodecFor[S]()
	s.job().Check(name, err)
	inOneOrder := s.Union().core()
	return &Shared[S]{codec: codec, broadcast: broadcast{name, s.job(), inOneOrder.Encoded(), func(op *process.Operator) process.Input {
		input := handlerOf(inOneOrder.Codec(), func(value T) {
			state := process.Shared(op, name, codec)
			*state = update(*state, value)
		})
		input.Broadcast = true
		return input
	}}}
}

func (s *Shared[S]) declare(job *bridge.Job, step string) *broadcast {
	checkSameJob(step, job, s.job)
	return &s.broadcast
}

// Get returns the state as it is now, which must not be changed or kept.
func (s *Shared[S]) Get(c Scope) S {
	if !c.uses(&s.broadcast) {
		govalue.Fail(fmt.Errorf("it reads the broadcast %q, which its handlers must list in Uses", s.name))
	}
	return *process.Shared(c.operator(), s.name, s.codec)
}
