package builtin

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var mathematics = []function.Definition{
	function.Bound("ABS(x NUMBER) NUMBER", "The size of x.", bindAbs),
	function.Bound("SIGN or SIGNUM(x NUMBER) NUMBER", "-1, 0 or 1.", bindSign),
	function.New("POWER or POW(x DOUBLE, exponent DOUBLE) DOUBLE", "x to a power.", kernel.Func2(math.Pow)),
	function.New("SQRT(x DOUBLE) DOUBLE", "The square root.", kernel.Func1(math.Sqrt)),
	function.New("CBRT(x DOUBLE) DOUBLE", "The cube root.", kernel.Func1(math.Cbrt)),
	function.New("EXP(x DOUBLE) DOUBLE", "e to the power x.", kernel.Func1(math.Exp)),
	function.New("LN or LOG(x DOUBLE) DOUBLE", "The natural logarithm.", kernel.Func1(math.Log)),
	function.New("LOG(base DOUBLE, x DOUBLE) DOUBLE", "The logarithm to a base.",
		kernel.Func2(func(base, x float64) float64 { return math.Log(x) / math.Log(base) })),
	function.New("LOG2(x DOUBLE) DOUBLE", "The logarithm to base 2.", kernel.Func1(math.Log2)),
	function.New("LOG10(x DOUBLE) DOUBLE", "The logarithm to base 10.", kernel.Func1(log10)),
	function.New("SIN(x DOUBLE) DOUBLE", "The sine of an angle in radians.", kernel.Func1(math.Sin)),
	function.New("COS(x DOUBLE) DOUBLE", "The cosine.", kernel.Func1(math.Cos)),
	function.New("TAN(x DOUBLE) DOUBLE", "The tangent.", kernel.Func1(math.Tan)),
	function.New("COT(x DOUBLE) DOUBLE", "The cotangent.", kernel.Func1(func(x float64) float64 { return 1 / math.Tan(x) })),
	function.New("ASIN(x DOUBLE) DOUBLE", "The arc sine.", kernel.Func1(math.Asin)),
	function.New("ACOS(x DOUBLE) DOUBLE", "The arc cosine.", kernel.Func1(math.Acos)),
	function.New("ATAN(x DOUBLE) DOUBLE", "The arc tangent.", kernel.Func1(math.Atan)),
	function.New("ATAN2(y DOUBLE, x DOUBLE) DOUBLE", "The angle of the point (x, y).", kernel.Func2(math.Atan2)),
	function.New("SINH(x DOUBLE) DOUBLE", "The hyperbolic sine.", kernel.Func1(math.Sinh)),
	function.New("COSH(x DOUBLE) DOUBLE", "The hyperbolic cosine.", kernel.Func1(math.Cosh)),
	function.New("TANH(x DOUBLE) DOUBLE", "The hyperbolic tangent.", kernel.Func1(math.Tanh)),
	function.New("DEGREES(radians DOUBLE) DOUBLE", "An angle in degrees.", kernel.Func1(func(x float64) float64 { return x * (180 / math.Pi) })),
	function.New("RADIANS(degrees DOUBLE) DOUBLE", "An angle in radians.", kernel.Func1(func(x float64) float64 { return x * (math.Pi / 180) })),
	function.New("ISNAN(x DOUBLE) BOOLEAN", "Whether x is NaN.", kernel.Func1(math.IsNaN)),
	function.New("PI() DOUBLE", "3.14159...", kernel.Func0(func() float64 { return math.Pi })),
	function.New("E() DOUBLE", "2.71828...", kernel.Func0(func() float64 { return math.E })),
	function.New("RAND or RANDOM() DOUBLE", "A random number from 0 up to 1.", kernel.Func0(rand.Float64)).Varying(function.Random),
	function.Bound("RAND(seed INTEGER) DOUBLE", "The same, from Java's sequence for a seed. Each parallel task starts the sequence anew.",
		bindSeededRandom).Varying(function.Random),
	function.New("RAND_INTEGER(bound INTEGER) INT", "A random integer from 0 up to the bound.",
		kernel.Try1(func(bound int64) (int64, error) { return below(bound, rand.Int32N) })).Varying(function.Random),
	function.Bound("RAND_INTEGER(seed INTEGER, bound INTEGER) INT", "The same, from Java's sequence for a seed.",
		bindSeededRandom).Varying(function.Random),
	function.New("UUID() STRING", "A random UUID.", kernel.Func0(uuid.NewString)).Varying(function.Random),
}

func bindAbs(c *function.Call) (kernel.Kernel, error) {
	return byLayout(c.Result, func(n int64) (int64, bool) { return max(n, -n), n != math.MinInt64 }, math.Abs, decimal.Value.Abs), nil
}

func bindSign(c *function.Call) (kernel.Kernel, error) {
	if c.Result.Kind == types.KindDecimal && wholeDigits(c.Result) == 0 {
		c.Result = fitDecimal(1, c.Result.Scale)
	}
	return byLayout(c.Result,
		func(n int64) (int64, bool) { return int64(cmp.Compare(n, 0)), true },
		func(f float64) float64 {
			if f == 0 || math.IsNaN(f) {
				return f
			}
			return math.Copysign(1, f)
		},
		func(d decimal.Value) decimal.Value {
			sign, _ := decimal.FromInt(int64(d.Sign())).Rescale(0, c.Result.Scale)
			return sign
		}), nil
}

// log10 is exact for powers of ten, as Java's is and Go's is not: FLOOR(LOG10(1000)) must be 3.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

var errBound = errors.New("the bound must be a positive INT")

func below(bound int64, draw func(int32) int32) (int64, error) {
	if bound <= 0 || bound > math.MaxInt32 {
		return 0, errBound
	}
	return int64(draw(int32(bound))), nil
}

// bindSeededRandom keeps one sequence going for a constant seed, and otherwise starts one for each row.
func bindSeededRandom(c *function.Call) (kernel.Kernel, error) {
	var sequence javaRandom
	started, constant := false, c.Constants[0] != nil
	from := func(seed int64) *javaRandom {
		if !started {
			sequence, started = javaRandom(seed^javaMultiplier), constant
		}
		return &sequence
	}
	if len(c.Args) == 1 {
		return kernel.Func1(func(seed int64) float64 { return from(seed).float() }), nil
	}
	return kernel.Try2(func(seed, bound int64) (int64, error) { return below(bound, from(seed).below) }), nil
}

// javaRandom is the linear congruential generator that java.util.Random specifies.
type javaRandom uint64

const javaMultiplier = 0x5DEECE66D

func (r *javaRandom) next(bits int) int64 {
	*r = (*r*javaMultiplier + 11) % (1 << 48)
	return int64(*r >> (48 - bits))
}

func (r *javaRandom) float() float64 { return float64(r.next(26)<<27+r.next(27)) / (1 << 53) }

func (r *javaRandom) below(bound int32) int32 {
	n := int64(bound)
	if n&(n-1) == 0 {
		return int32(n * r.next(31) >> 31)
	}
	for {
		if drawn := r.next(31); drawn-drawn%n+n <= 1<<31 {
			return int32(drawn % n)
		}
	}
}
