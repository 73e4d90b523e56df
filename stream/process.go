package stream

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/stream/internal/process"
	"github.com/millrace-engine/millrace/windowing"
)

// Handlers are the code of a [Process] step. Calls for one key never overlap; calls for different keys can.
type Handlers[K, T, R any] struct {
	OnRecord func(c *Context[K, R], value T)
	// OnTimer is given the name of a timer that is due, which is no longer set.
	OnTimer func(c *Context[K, R], name string)
	// Uses lists the broadcasts that the handlers read. List their keyed state too, to have its types checked when
	// the job is built and not at first use.
	Uses []State
}

// CoHandlers are the code of a [CoProcess] step. They are like [Handlers], with one for each input.
type CoHandlers[K, A, B, R any] struct {
	OnLeft  func(c *Context[K, R], value A)
	OnRight func(c *Context[K, R], value B)
	OnTimer func(c *Context[K, R], name string)
	Uses    []State
}

// Process runs your own code on each value, with state and timers for each key. It is given late values too.
func Process[K, T, R any](k Keyed[K, T], name string, h Handlers[K, T, R]) Stream[R] {
	return addProcess(k.stream.job(), name, h.OnTimer, h.Uses, inputOf(k, name, h.OnRecord))
}

// CoProcess is [Process] over two streams, which share each key's state and timers. Their values interleave in no set
// order, and its watermark is the lesser of theirs.
func CoProcess[K, A, B, R any](left Keyed[K, A], right Keyed[K, B], name string, h CoHandlers[K, A, B, R]) Stream[R] {
	checkSameJob(name, left.stream.job(), right.stream.job())
	return addProcess(left.stream.job(), name, h.OnTimer, h.Uses, inputOf(left, name, h.OnLeft), inputOf(right, name, h.OnRight))
}

// keyedInput is an input of a process step, without the type of its values.
type keyedInput[K, R any] struct {
	node func(*govalue.Codec[K]) *dataflow.Node
	open func(*Context[K, R]) process.Input
}

func inputOf[K, T, R any](k Keyed[K, T], name string, handle func(*Context[K, R], T)) keyedInput[K, R] {
	if handle == nil {
		k.stream.job().Check(name, errors.New("it needs a handler for the values of each input"))
	}
	return keyedInput[K, R]{
		func(keys *govalue.Codec[K]) *dataflow.Node { return k.rows(name, keys) },
		func(c *Context[K, R]) process.Input {
			return handlerOf(k.stream.core().Codec(), func(value T) { handle(c, value) })
		},
	}
}

func handlerOf[T any](codec *govalue.Codec[T], handle func(T)) process.Input {
	var value T
	return process.Input{Handle: func(values *column.Vector, row int) {
		codec.Get(values, row, &value)
		handle(value)
	}}
}

func addProcess[K, R any](job *bridge.Job, name string, onTimer func(*Context[K, R], string), uses []State, inputs ...keyedInput[K, R]) Stream[R] {
	results, err := govalue.CodecFor[R]()
	job.Check(name, err)
	var broadcasts []*broadcast
	for _, used := range uses {
		if b := used.declare(job, name); b != nil {
			if slices.ContainsFunc(broadcasts, func(other *broadcast) bool { return other.name == b.name }) {
				job.Check(name, errors.New("it uses two broadcasts with one name"))
			}
			broadcasts = append(broadcasts, b)
		}
	}
	keys := keysOf[K](job, name)
	if keys == nil {
		return broken[R](job)
	}
	node := &dataflow.Node{Columns: process.Fields, Exchange: dataflow.ByKey, Keys: 1, Ticks: true, Frees: "when it is cleared or its TTL passes"}
	for _, input := range inputs {
		node.Inputs, node.Broadcast = append(node.Inputs, input.node(keys)), append(node.Broadcast, false)
	}
	for _, b := range broadcasts {
		node.Inputs, node.Broadcast = append(node.Inputs, b.node), append(node.Broadcast, true)
	}
	node.Operator = func(env operators.Env) operators.Operator {
		c := &Context[K, R]{op: process.New(env, bridge.Where(name), keys.Type), keys: keys, results: results, broadcasts: broadcasts}
		c.connect(inputs, onTimer)
		return c.op
	}
	nameState(node, name, "state and timers by %s", keys.Type)
	return Stream[R](selectOutput(job, job.Graph().Add(node), name, mainOutput, results).WithSides(node))
}

// Context is a handler's view of the key in hand. It is valid only during the call, on that goroutine.
type Context[K, R any] struct {
	op         *process.Operator
	keys       *govalue.Codec[K]
	results    *govalue.Codec[R]
	broadcasts []*broadcast
	hasOnTimer bool

	key    K
	result R
}

// Scope is a [Context] of any types, as state and side outputs take it.
type Scope interface {
	operator() *process.Operator
	uses(*broadcast) bool
}

func (c *Context[K, R]) operator() *process.Operator { return c.op }
func (c *Context[K, R]) uses(b *broadcast) bool      { return slices.Contains(c.broadcasts, b) }

func (c *Context[K, R]) connect(inputs []keyedInput[K, R], onTimer func(*Context[K, R], string)) {
	for _, input := range inputs {
		c.op.Inputs = append(c.op.Inputs, input.open(c))
	}
	for _, b := range c.broadcasts {
		c.op.Inputs = append(c.op.Inputs, b.open(c.op))
	}
	c.hasOnTimer = onTimer != nil
	c.op.OnTimer = func(name string) {
		if c.hasOnTimer { // An earlier version of the job can have left timers.
			onTimer(c, name)
		}
	}
}

// Key returns the key in hand.
func (c *Context[K, R]) Key() K {
	keys, row := c.op.Key()
	c.keys.Get(keys, row, &c.key)
	return c.key
}

// Emit sends on a copy of a result, whose event time is [Context.Time].
func (c *Context[K, R]) Emit(result R) {
	c.result = result
	c.op.Emit(mainOutput, func(dst []byte) []byte { return c.results.Append(dst, &c.result) })
}

// Fail stops the job with an error. It does not return.
func (*Context[K, R]) Fail(err error) { govalue.Fail(err) }

// Time returns the event time of the value or the timer in hand. For a clock timer it is just past the watermark, or
// the timer's own time if there has been no watermark.
func (c *Context[K, R]) Time() time.Time { return time.UnixMilli(c.op.Time()).UTC() }

// Watermark returns how far event time has come, or the zero time if it has not started.
func (c *Context[K, R]) Watermark() time.Time {
	if c.op.Watermark() == windowing.Beginning {
		return time.Time{}
	}
	return time.UnixMilli(c.op.Watermark()).UTC()
}

// Now returns the processing time. Use it in place of time.Now, so that tests can set it.
func (c *Context[K, R]) Now() time.Time { return time.UnixMilli(c.op.Now()).UTC() }

// SetTimer has OnTimer called when the watermark reaches a time. A key has one timer with each name, which this moves.
// The end of input fires timers up to the latest that is set by then.
func (c *Context[K, R]) SetTimer(name string, at time.Time) { c.setTimer(name, process.EventTime, at) }

// ExtendTimer is like [Context.SetTimer], but never moves a timer earlier.
func (c *Context[K, R]) ExtendTimer(name string, at time.Time) {
	if t, set := c.op.Timer(name); !set || t.Clock != process.EventTime || t.Due < at.UnixMilli() {
		c.SetTimer(name, at)
	}
}

// SetClockTimer is like [Context.SetTimer], but follows processing time. The end of input does not fire it.
func (c *Context[K, R]) SetClockTimer(name string, at time.Time) {
	c.setTimer(name, process.ProcessingTime, at)
}

func (c *Context[K, R]) setTimer(name string, clock process.Clock, at time.Time) {
	if !c.hasOnTimer {
		c.Fail(errors.New("it sets a timer, and has no OnTimer"))
	}
	c.op.SetTimer(process.Timer{Name: name, Clock: clock, Due: at.UnixMilli()})
}

// Timer returns when a timer of either kind is due, and whether it is set.
func (c *Context[K, R]) Timer(name string) (at time.Time, set bool) {
	if t, set := c.op.Timer(name); set {
		return time.UnixMilli(t.Due).UTC(), true
	}
	return time.Time{}, false
}

// CancelTimer unsets a timer of either kind, if it is set.
func (c *Context[K, R]) CancelTimer(name string) { c.op.CancelTimer(name) }
