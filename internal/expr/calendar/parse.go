package calendar

import (
	"fmt"
	"strings"
)

// Reading is a time that was parsed.
type Reading struct {
	Wall, Nanos int64
	Offset      int64 // Seconds east of UTC.
	HasOffset   bool
}

// parser is the text that is left, and the fields read so far. Those that a pattern lacks keep the values of 1970.
type parser struct {
	Reading
	rest                 string
	date                 Date
	dayOfYear            int64
	hour, minute, second int64
	afternoon            bool
	twelveHour           bool
}

// CheckParsing says why the pattern cannot be used to parse, if so.
func (p *Pattern) CheckParsing() error {
	for _, e := range p.elements {
		if strings.IndexByte("YwWQ", e.letter) >= 0 {
			return fmt.Errorf("the week or quarter field %c cannot be parsed; the year is y", e.letter)
		}
	}
	return nil
}

// Parse reads a time. The modern dialect needs the whole text and fields in range, but takes a day past the end of
// its month as the last. The legacy one ignores text after the pattern, and carries fields over.
func (p *Pattern) Parse(text string) (Reading, bool) {
	s := parser{rest: text, date: Date{1970, 1, 1}}
	if !p.read(&s, p.elements) {
		return Reading{}, false
	}
	if p.dialect == Modern {
		if s.rest != "" || !s.inRange() {
			return Reading{}, false
		}
		s.date.Day = min(s.date.Day, s.date.MonthLength())
	}
	if s.twelveHour {
		if s.hour %= 12; s.afternoon {
			s.hour += 12
		}
	}
	s.Wall = (s.date.Days()+max(s.dayOfYear-1, 0))*SecondsPerDay + s.hour*3600 + s.minute*60 + s.second
	return s.Reading, true
}

func (s *parser) inRange() bool {
	midnight := s.hour == 24 && s.minute+s.second+s.Nanos == 0
	return s.date.Month >= 1 && s.date.Month <= 12 && s.date.Day >= 1 && s.date.Day <= 31 && s.dayOfYear <= 366 &&
		(s.hour < 24 || midnight) && (s.hour <= 12 || !s.twelveHour) && s.minute < 60 && s.second < 60
}

func (p *Pattern) read(s *parser, elements []element) bool {
	for i := 0; i < len(elements); i++ {
		if elements[i].letter != '[' {
			if !p.readElement(s, elements[i], elements[i+1:]) {
				return false
			}
			continue
		}
		end, before := i+1+optionalLength(elements[i+1:]), *s
		if !p.read(s, elements[i+1:end]) {
			*s = before
		}
		i = end
	}
	return true
}

// optionalLength counts the elements up to the ] that closes a section.
func optionalLength(elements []element) int {
	depth := 1
	for i, e := range elements {
		switch e.letter {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(elements)
}

func (p *Pattern) readElement(s *parser, e element, following []element) (ok bool) {
	if e.count == 0 {
		s.rest, ok = strings.CutPrefix(s.rest, e.literal)
		return ok
	}
	if e.isZone() {
		rest := strings.TrimPrefix(strings.TrimPrefix(s.rest, "GMT"), "UTC")
		named := rest != s.rest
		s.Offset, s.rest, ok = cutOffset(rest)
		s.HasOffset = true
		return ok || named
	}
	var value int64
	before := len(s.rest)
	if words, first := e.names(); words != nil {
		value, ok = s.cutName(words)
		value += first
	} else {
		fewest, most := p.width(e, following)
		value, s.rest, ok = cutNumber(s.rest, fewest, most)
	}
	p.set(s, e, value, before-len(s.rest))
	return ok
}

// width returns how many digits a number may have.
func (p *Pattern) width(e element, following []element) (fewest, most int) {
	const mostDigits = 9
	abuts := false
	if len(following) > 0 && following[0].count > 0 && !following[0].isZone() {
		words, _ := following[0].names()
		abuts = words == nil
	}
	if abuts || p.dialect == Modern && (e.count > 1 || e.letter == 'S') {
		return min(e.count, mostDigits), min(e.count, mostDigits)
	}
	return 1, mostDigits
}

func (s *parser) cutName(words []string) (index int64, ok bool) {
	for i, word := range words {
		for _, length := range [...]int{len(word), min(len(word), 3)} {
			if len(s.rest) >= length && strings.EqualFold(s.rest[:length], word[:length]) {
				s.rest = s.rest[length:]
				return int64(i), true
			}
		}
	}
	return 0, false
}

func (p *Pattern) set(s *parser, e element, value int64, digits int) {
	// SimpleDateFormat looks 20 years ahead of today. A fixed year gives the same answer whenever a job runs.
	const legacyPivot = 50
	switch e.letter {
	case 'M', 'L':
		s.date.Month = value
	case 'd':
		s.date.Day = value
	case 'D':
		s.dayOfYear = value
	case 'H', 'h', 'K':
		s.hour, s.twelveHour = value, e.letter != 'H'
	case 'k':
		if s.hour = value; value == 24 {
			s.hour = 0
		}
	case 'a':
		s.afternoon = value == 1
	case 'm':
		s.minute = value
	case 's':
		s.second = value
	case 'S':
		if s.Nanos = value * nanosPerDigit[digits]; p.dialect == Legacy {
			s.second, s.Nanos = s.second+value/1000, value%1000*1e6
		}
	}
	if p.isYear(e) {
		if s.date.Year = value; e.count == 2 && digits == 2 {
			if s.date.Year += 2000; p.dialect == Legacy && value >= legacyPivot {
				s.date.Year -= 100
			}
		}
	}
}
