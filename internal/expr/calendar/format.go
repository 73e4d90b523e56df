package calendar

import "strconv"

// Append writes an instant as the clocks of a zone show it.
func (p *Pattern) Append(dst []byte, instant, nanos int64, zone *Zone) []byte {
	wall := zone.Wall(instant)
	if p.text != nil && wall >= p.textFrom && wall < p.textFrom+p.step {
		return p.reuse(dst, wall, nanos)
	}
	day, second := FloorDiv(wall, SecondsPerDay)
	if day != p.day {
		p.day, p.date = day, DateOf(day)
	}
	start := len(dst)
	p.slots = p.slots[:0]
	for _, e := range p.elements {
		switch {
		case len(e.literal) == 1:
			dst = append(dst, e.literal[0])
		case e.count == 0:
			dst = append(dst, e.literal...)
		case e.isZone():
			dst = appendZone(dst, e, zone)
		default:
			dst = p.appendField(dst, e, p.field(e, second, nanos))
			if p.dialect.isSlot(e) {
				p.slots = append(p.slots, slot{e, len(dst) - start})
			}
		}
	}
	if p.step > 0 {
		p.text, p.textFrom = append(p.text[:0], dst[start:]...), wall-second%p.step
	}
	return dst
}

// reuse writes the last text again, with new digits in its slots.
func (p *Pattern) reuse(dst []byte, wall, nanos int64) []byte {
	start := len(dst)
	dst = append(dst, p.text...)
	for _, s := range p.slots {
		value := uint32(p.field(s.element, wall-p.textFrom, nanos))
		digits := dst[start+s.end-s.count : start+s.end]
		for at := len(digits) - 1; at >= 0; at, value = at-1, value/10 {
			digits[at] = '0' + byte(value%10)
		}
	}
	return dst
}

func (p *Pattern) field(e element, second, nanos int64) int64 {
	switch hour := second / 3600; e.letter {
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'a':
		return hour / 12
	case 'm':
		return second / 60 % 60
	case 's':
		return second % 60
	case 'S':
		if p.dialect == Legacy {
			return nanos / 1e6
		}
		return nanos / nanosPerDigit[e.count]
	}
	return p.dateField(e.letter)
}

func (p *Pattern) dateField(letter byte) int64 {
	switch letter {
	case 'y':
		return max(p.date.Year, 1-p.date.Year)
	case 'M', 'L':
		return p.date.Month
	case 'd':
		return p.date.Day
	case 'u':
		if p.dialect == Legacy {
			return Weekday(p.day-1) + 1
		}
		return p.date.Year
	case 'G':
		return min(max(p.date.Year, 0), 1)
	case 'Q':
		return (p.date.Month + 2) / 3
	case 'D':
		return DayOfYear(p.day)
	case 'W':
		return (p.date.Day - Weekday(p.day) + 12) / 7
	case 'Y': // A week belongs to the year of its Saturday.
		return DateOf(p.day + 6 - Weekday(p.day)).Year
	case 'w':
		return (DayOfYear(p.day+6-Weekday(p.day)) + 6) / 7
	}
	return Weekday(p.day) + 1
}

func (p *Pattern) appendField(dst []byte, e element, value int64) []byte {
	if words, first := e.names(); words != nil {
		word := words[value-first]
		if e.count == 5 && p.dialect == Modern {
			word = word[:1]
		} else if e.count < 4 {
			word = word[:min(len(word), 3)]
		}
		return append(dst, word...)
	}
	if e.count == 2 && p.isYear(e) {
		value %= 100
	}
	return appendPadded(dst, value, e.count)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	if width == 2 && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for range width - 1 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendZone(dst []byte, e element, zone *Zone) []byte {
	minutes, sign := zone.offset/60, byte('+')
	switch {
	case e.letter == 'z':
		return append(dst, zone.name...)
	case e.letter == 'X' && minutes == 0:
		return append(dst, 'Z')
	case minutes < 0:
		minutes, sign = -minutes, '-'
	}
	dst = appendPadded(append(dst, sign), minutes/60, 2)
	if e.letter != 'Z' && e.count == 1 && minutes%60 == 0 {
		return dst
	}
	if e.letter != 'Z' && e.count == 3 || e.count == 5 {
		dst = append(dst, ':')
	}
	return appendPadded(dst, minutes%60, 2)
}
