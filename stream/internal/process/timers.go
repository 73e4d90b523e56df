package process

import "strings"

// Clock is what a timer follows.
type Clock uint8

// The clocks.
const (
	EventTime Clock = iota
	ProcessingTime
)

// Timer is a key's timer, as it is saved.
type Timer struct {
	Name   string
	Expiry bool // It clears the state with its name, and is not the user's.
	Clock  Clock
	Due    int64
}

type timerID struct {
	slot   int32
	expiry bool
	name   string
}

type timer struct {
	Timer
	slot   int32
	place  int   // Among its key's timers; -1 once it has fired or been cancelled.
	queued int64 // Moving a timer later leaves it queued for this time, when it catches up.
}

// SetTimer sets or moves a timer of the key in hand.
func (o *Operator) SetTimer(t Timer) { o.set(o.slot, t) }

// Timer returns the user's timer with a name, if it is set.
func (o *Operator) Timer(name string) (Timer, bool) {
	if t := o.timers[timerID{o.slot, false, name}]; t != nil {
		return t.Timer, true
	}
	return Timer{}, false
}

// CancelTimer unsets the user's timer with a name.
func (o *Operator) CancelTimer(name string) { o.cancel(o.timers[timerID{o.slot, false, name}]) }

// CancelExpiry lets some state of the key in hand stay.
func (o *Operator) CancelExpiry(name string) { o.cancel(o.timers[timerID{o.slot, true, name}]) }

func (s *store) set(slot int32, t Timer) {
	id := timerID{slot, t.Expiry, t.Name}
	old := s.timers[id]
	if old != nil && old.Clock == t.Clock && old.queued <= t.Due {
		old.Due = t.Due
		return
	}
	s.cancel(old)
	e := &s.entries[slot]
	added := &timer{t, slot, len(e.timers), t.Due}
	s.timers[id], e.timers = added, append(e.timers, added)
	s.queues[t.Clock].Set(t.Due, added)
}

func (s *store) cancel(t *timer) {
	if t == nil {
		return
	}
	delete(s.timers, timerID{t.slot, t.Expiry, t.Name})
	e := &s.entries[t.slot]
	last := len(e.timers) - 1
	e.timers[last].place, e.timers[t.place] = t.place, e.timers[last]
	e.timers, t.place = e.timers[:last], -1
}

func byName(a, b *timer) int { return strings.Compare(a.Name, b.Name) }

// pop returns the first timer that is due by some time, or nil.
func (s *store) pop(clock Clock, by int64) *timer {
	for {
		t, due := s.queues[clock].Pop(by, byName)
		switch {
		case !due:
			return nil
		case t.place < 0:
		case t.queued < t.Due:
			t.queued = t.Due
			s.queues[clock].Set(t.Due, t)
		default:
			return t
		}
	}
}
