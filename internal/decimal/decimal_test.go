package decimal

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// sample is a value, with the same number as math/big holds it.
type sample struct {
	value Value
	scale int
	exact *big.Rat
}

func randomSample(t *testing.T, r *rand.Rand) sample {
	t.Helper()
	alphabet := []string{"0123456789", "9", "05", "049"}[r.IntN(4)]
	digits := make([]byte, 1+r.IntN(maxDigits))
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	scale := r.IntN(len(digits) + 1)
	whole := len(digits) - scale
	text := []string{"0", "-0"}[r.IntN(2)] + string(digits[:whole]) + "." + string(digits[whole:])
	value, err := Parse([]byte(text), maxDigits, scale)
	if err != nil {
		t.Fatal(err)
	}
	exact, _ := new(big.Rat).SetString(text)
	return sample{value, scale, exact}
}

// check relies on FloatString, which also rounds half away from zero.
func check(t *testing.T, what string, a, b sample, got Value, ok bool, exact *big.Rat, scale int) {
	t.Helper()
	want := exact.FloatString(scale)
	digits := strings.TrimLeft(strings.Replace(want, ".", "", 1), "-0")
	if digits == "" {
		want = strings.TrimPrefix(want, "-")
	}
	fits := ok && got.Fits(maxDigits)
	if fits != (len(digits) <= maxDigits) || fits && string(got.Append(nil, scale)) != want {
		t.Fatalf("%s of %s and %s = %s, %v; want %s", what, a.exact.FloatString(a.scale), b.exact.FloatString(b.scale),
			got.Append(nil, scale), ok, want)
	}
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func TestArithmeticAgreesWithBig(t *testing.T) {
	remainder := func(z, a, b *big.Rat) *big.Rat { return z.Sub(a, z.Mul(b, truncated(z.Quo(a, b)))) }
	operations := []struct {
		name  string
		ours  func(Value, int, Value, int, int) (Value, bool)
		exact func(z, a, b *big.Rat) *big.Rat
	}{{"sum", Sum, (*big.Rat).Add}, {"product", Multiply, (*big.Rat).Mul}, {"quotient", Divide, (*big.Rat).Quo}, {"remainder", Remainder, remainder}}
	r := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		a, b, scale := randomSample(t, r), randomSample(t, r), r.IntN(1+r.IntN(maxDigits+1))
		if got, want := Order(a.value, a.scale, b.value, b.scale), a.exact.Cmp(b.exact); got != want {
			t.Fatalf("order of %v and %v = %d, want %d", a.exact, b.exact, got, want)
		}
		for _, op := range operations {
			if b.exact.Sign() != 0 {
				got, ok := op.ours(a.value, a.scale, b.value, b.scale, scale)
				check(t, op.name, a, b, got, ok, op.exact(new(big.Rat), a.exact, b.exact), scale)
			}
		}
	}
}

func TestConversionsAgreeWithBig(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10000 {
		a, scale := randomSample(t, r), r.IntN(maxDigits+1)
		got, ok := a.value.Rescale(a.scale, scale)
		check(t, "rescale", a, a, got, ok, a.exact, scale)
		got, err := Parse(a.value.Append(nil, a.scale), maxDigits, scale)
		check(t, "parse", a, a, got, err == nil, a.exact, scale)
		got, ok = a.value.Round(a.scale, 0, Down)
		check(t, "truncation", a, a, got, ok, truncated(a.exact), 0)
		floor := new(big.Rat).SetInt(new(big.Int).Div(a.exact.Num(), a.exact.Denom()))
		got, ok = a.value.Round(a.scale, 0, Floor)
		check(t, "floor", a, a, got, ok, floor, 0)
		got, ok = a.value.Neg().Round(a.scale, 0, Ceiling)
		check(t, "ceiling", a, a, got.Neg(), ok, floor, 0)
		if want, _ := a.exact.Float64(); a.value.Float(a.scale) != want {
			t.Fatalf("float of %v = %v, want %v", a.exact, a.value.Float(a.scale), want)
		}
	}
}

func TestParse(t *testing.T) {
	const malformed, tooBig = "is not a decimal number", "does not fit DECIMAL(5, 2)"
	for text, want := range map[string]string{
		"+1.005": "1.01", "-.5": "-0.50", "7.": "7.00", "1.5E2": "150.00", "5e-3": "0.01", "5e-4": "0.00",
		"0e99999999999999999999": "0.00", "1e-99999999999999999999": "0.00", strings.Repeat("0", 90) + "1": "1.00",
		"999.995": tooBig, "1e99999999999999999999": tooBig, strings.Repeat("9", 90): tooBig,
		"": malformed, ".": malformed, "1e": malformed, "1x": malformed, "--1": malformed, "NaN": malformed,
	} {
		v, err := Parse([]byte(text), 5, 2)
		if err != nil && !strings.HasSuffix(err.Error(), want) || err == nil && string(v.Append(nil, 2)) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, v.Append(nil, 2), err, want)
		}
	}
}

func TestDivisionByZeroFails(t *testing.T) {
	_, divided := Divide(FromInt(1), 0, Value{}, 0, 0)
	if _, left := Remainder(FromInt(1), 0, Value{}, 0, 0); divided || left {
		t.Errorf("Divide: %v, Remainder: %v; want both false", divided, left)
	}
}
