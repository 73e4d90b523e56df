package decimal

import (
	"math/big"
	"regexp"
	"strings"
	"testing"
)

func FuzzParseAgainstBigNumbers(f *testing.F) {
	for _, seed := range []string{"0", "-1.005", "+.5e3", "99999999999999999999999999999999999999.5", "1e-40", "1e999999999999"} {
		f.Add(seed, uint8(37), uint8(2))
	}
	plain := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string, p, s uint8) {
		precision := 1 + int(p)%maxDigits
		scale := int(s) % (precision + 1)
		got, err := Parse([]byte(text), precision, scale)
		if !plain.MatchString(text) {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(scale)
		if strings.Trim(want, "-0.") == "" {
			want = strings.TrimPrefix(want, "-")
		}
		whole, _, _ := strings.Cut(strings.TrimLeft(want, "-0"), ".")
		if fits := len(whole) <= precision-scale; fits != (err == nil) || fits && string(got.Append(nil, scale)) != want {
			t.Errorf("%s as DECIMAL(%d, %d) is %s, %v; want %s", text, precision, scale, got.Append(nil, scale), err, want)
		}
	})
}
