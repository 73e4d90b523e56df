package spill

import (
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/windowing"
)

// player runs an operator for one page. Its clock reads what the real one did when the input came, so timers and
// times to live do not depend on how long that waited.
type player struct {
	operators.Stateful
	emit      emitter
	nowMillis int64
	given     operators.Signal
	passed    int64
}

func (s *Spec) newPlayer(from standing, emit emitter) *player {
	p, env := &player{emit: emit, nowMillis: from.nowMillis}, s.Env
	env.Watermark, env.Now = from.watermark, func() int64 { return p.nowMillis }
	p.Stateful = s.Create(env)
	return p
}

// replay plays a page's log and removes it. It leaves the rest if, after some signal, enough says so.
func (p *player) replay(from *shelf, due *page, enough func() bool) (finished bool, err error) {
	if err := p.drain(); err != nil {
		return false, err
	}
	log, serial := &from.log, int64(-1)
	for log.open(from.file, due.log); log.next(); {
		if log.serial != serial {
			if err := p.signal(operators.Signal{Watermark: log.watermark}, log.nowMillis); err != nil {
				return false, err
			}
			if serial >= 0 && enough() {
				due.log.start = log.start
				return false, nil
			}
		}
		if serial, p.nowMillis = log.serial, max(p.nowMillis, log.nowMillis); !from.isBroadcast(log.input) {
			due.logBytes -= int64(log.rows.Size())
		}
		if err := p.Push(&log.rows); err != nil {
			return false, err
		}
		if err := p.drain(); err != nil {
			return false, err
		}
	}
	from.file.erase(&due.log)
	due.logBytes = 0
	return true, log.err
}

func (p *player) signal(s operators.Signal, nowMillis int64) error {
	p.nowMillis = max(p.nowMillis, nowMillis)
	p.given, p.passed = s, p.Advance(s).Watermark
	return p.drain()
}

func (p *player) drain() error {
	for {
		b, err := p.Next()
		if b == nil || err != nil {
			return err
		}
		if err := p.emit(b); err != nil {
			return err
		}
	}
}

// standingOf describes an operator that has dealt with a signal, and has passed on a watermark for it.
func (s *Spec) standingOf(operator operators.Stateful, given operators.Signal, passed, nowMillis int64) standing {
	at := standing{watermark: operator.Watermark(), nowMillis: nowMillis, passed: windowing.End, ended: given.Watermark == windowing.End}
	var sleeps bool
	if at.wake, sleeps = operators.WakeOf(operator); sleeps {
		return at
	}
	if at.unflushed = !given.Flush; at.ended {
		return at
	}
	at.passed, at.wake = passed, operators.Wake{Watermark: given.Watermark + 1, ClockMillis: windowing.End}
	if s.Ticks {
		at.wake.ClockMillis = nowMillis + 1
	}
	return at
}
