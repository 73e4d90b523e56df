package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
)

// Keyed is a stream that is divided by key. The steps that read it keep state for each key, and see a key's values in
// the order that one source gave them.
type Keyed[K, T any] struct {
	stream Stream[T]
	key    func(T) K
}

// KeyBy divides a stream by key. A key is any type that can be stored, and two are equal if their contents are.
func KeyBy[K, T any](s Stream[T], key func(T) K) Keyed[K, T] { return Keyed[K, T]{s, key} }

// keysOf claims the name of a keyed step, and returns the codec of its keys; nil if the job has had a mistake.
func keysOf[K any](job *bridge.Job, name string) *govalue.Codec[K] {
	job.Claim(name)
	keys, err := govalue.KeyCodecFor[K]()
	if !job.Check(name, err) || job.Err() != nil {
		return nil
	}
	return keys
}

func (k Keyed[K, T]) keyPart(keys *govalue.Codec[K]) bridge.Part[T] {
	return bridge.PartOf("key", keys.Type, k.key, keys.PutAll)
}

// rows adds a node whose columns are the key, the value and the time.
func (k Keyed[K, T]) rows(name string, keys *govalue.Codec[K]) *dataflow.Node {
	return k.stream.core().Extract(name, k.keyPart(keys), bridge.Whole(k.stream.core().Codec()))
}

// nameState names a node's state by its step, and by all else that must stay the same for the state to be read.
func nameState(node *dataflow.Node, step, format string, args ...any) {
	node.Name(bridge.Where(step) + ": " + fmt.Sprintf(format, args...))
}

// IntervalJoin gives pair's result for each left and right value with the same key where the right's time is from lower
// to upper after the left's, both included. Either can be negative. A result has the later of the two times. Values
// are kept until the watermark has passed their interval.
func IntervalJoin[K, A, B, R any](left Keyed[K, A], right Keyed[K, B], name string, lower, upper time.Duration, pair func(A, B) R) Stream[R] {
	job := left.stream.job()
	if checkSameJob(name, job, right.stream.job()); lower > upper {
		job.Check(name, errors.New("its interval ends before it starts"))
	}
	keys := keysOf[K](job, name)
	if keys == nil {
		return broken[R](job)
	}
	lefts, rights := left.rows(name, keys), right.rows(name, keys)
	l, r := lefts.Refs(), rights.Refs()
	joined := lefts.IntervalJoin(rights, dataflow.Join{Kind: dataflow.InnerJoin, Keys: []dataflow.JoinKey{{Left: l[0], Right: r[0]}}},
		dataflow.Interval{Left: l[2], Right: r[2], LowerMillis: -upper.Milliseconds(), UpperMillis: -lower.Milliseconds()})
	nameState(joined, name, "interval join of %s and %s by %s", l[1].Type, r[1].Type, keys.Type)
	both := joined.Refs()
	later, _ := expr.Session{}.Call("GREATEST", both[2], both[5]) // Two timestamps always compare.
	pairs := joined.Calc(nil, []*expr.Expr{both[1], both[4], later})
	return Stream[R](bridge.Step(job, pairs, name, func(_ operators.Env, out *bridge.Emitter[R]) bridge.Body {
		var as []A
		var bs []B
		return func(b *column.Batch) func(int) {
			as, bs = left.stream.core().Codec().GetAll(as, b.Columns[0]), right.stream.core().Codec().GetAll(bs, b.Columns[1])
			return func(row int) { out.Emit(pair(as[row], bs[row])) }
		}
	}))
}
