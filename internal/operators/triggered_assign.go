package operators

import "github.com/millrace-engine/millrace/windowing"

// assign puts a row's windows in t.hit, opening them as needed.
func (t *TriggeredAggregate) assign(row int, millis int64) (late bool) {
	key, lateness := t.keys[row], t.Policy.LatenessMillis
	expired := max(t.judge(t.in, row), windowing.Beginning+lateness) - lateness
	switch t.hit = t.hit[:0]; t.Policy.Shape {
	case windowing.FixedShape:
		fixed := t.Policy.Fixed
		slice, _ := fixed.Slice(millis)
		if slice.Empty() {
			return false
		}
		for end := fixed.Open(slice, expired).FirstEndMillis; end <= slice.LastEndMillis; end += fixed.StepMillis {
			if at, found := t.search(key, end); found {
				t.hit = append(t.hit, t.byKey[key][at])
			} else {
				t.hit = append(t.hit, t.open(key, fixed.Ending(end), 0))
			}
		}
	case windowing.SessionShape:
		gap := t.Policy.GapMillis
		if t.GapColumn > 0 {
			gap = t.in.Columns[t.GapColumn].Ints[row]
		}
		t.assignSession(key, windowing.Span{StartMillis: millis, EndMillis: millis + gap}, expired)
	default:
		t.assignUntimed(key, windowing.Span{StartMillis: millis, EndMillis: millis + 1})
	}
	return len(t.hit) == 0
}

// assignSession follows [windowing.Sessions.Add], with the watermark held back by the allowed lateness.
func (t *TriggeredAggregate) assignSession(key int32, span windowing.Span, expired int64) {
	first, _ := t.search(key, max(span.StartMillis, expired+2))
	for _, id := range t.byKey[key][first:] {
		if t.windows[id].Span.StartMillis > span.EndMillis {
			break
		}
		t.hit = append(t.hit, id)
	}
	if len(t.hit) == 0 {
		if !windowing.Closed(span.EndMillis, expired) {
			t.hit = append(t.hit, t.open(key, span, 0))
		}
		return
	}
	for _, id := range t.hit[1:] {
		t.accumulate()
		t.merge(t.hit[0], id)
	}
	session := &t.windows[t.hit[0]]
	session.Span, t.hit = session.Span.Cover(span), t.hit[:1]
}

// assignUntimed puts a row in all of its key's windows, after opening the count windows that start with it.
func (t *TriggeredAggregate) assignUntimed(key int32, span windowing.Span) {
	var needs int64
	if ids := t.byKey[key]; len(ids) > 0 {
		needs = t.windows[ids[len(ids)-1]].needs
	} else if t.Policy.Shape == windowing.GlobalShape {
		t.open(key, span, 0)
	}
	for slide := t.Policy.SlideRows; slide > 0 && needs+slide <= t.Policy.Rows; needs += slide {
		t.open(key, span, needs+slide)
	}
	t.hit = append(t.hit, t.byKey[key]...)
	for _, id := range t.hit {
		w := &t.windows[id]
		w.Span, w.needs = w.Span.Cover(span), max(w.needs-1, 0)
	}
}
