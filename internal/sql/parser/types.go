package parser

import (
	"maps"
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/types"
)

var plainTypes = map[string]types.Type{
	"BOOLEAN": types.Boolean, "TINYINT": types.TinyInt, "SMALLINT": types.SmallInt, "INT": types.Int,
	"INTEGER": types.Int, "BIGINT": types.BigInt, "FLOAT": types.Float, "REAL": types.Float, "DOUBLE": types.Double,
	"STRING": types.String, "BYTES": types.Bytes, "DATE": types.Date,
}

var typeNames = append(slices.Sorted(maps.Keys(plainTypes)), "DECIMAL", "DEC", "NUMERIC", "CHAR", "CHARACTER", "VARCHAR",
	"BINARY", "VARBINARY", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "INTERVAL", "ARRAY", "MULTISET", "MAP", "ROW")

// longestPadding bounds CHAR and BINARY, each of whose values takes its full length.
const longestPadding = 1 << 16

func (p *parser) dataType() types.Type {
	t, _ := p.constrainedType()
	return t
}

// constrainedType reads a type, and whether it ends in NOT NULL.
func (p *parser) constrainedType() (t types.Type, notNull bool) {
	defer p.nest()()
	t = p.baseType()
	for depth := p.depth; ; depth++ {
		if notNull = p.accept("NOT", "NULL"); !notNull {
			p.accept("NULL")
		}
		switch {
		case depth > MaxNesting:
			p.fail(p.pos(), tooDeep, MaxNesting)
			return t, false
		case p.accept("ARRAY"):
			t = types.Array(t)
		case p.accept("MULTISET"):
			t = types.Multiset(t)
		default:
			return t, notNull
		}
	}
}

func (p *parser) baseType() types.Type {
	switch name := p.acceptOne(typeNames...); name {
	case "":
		p.unexpected("a type such as STRING, BIGINT or TIMESTAMP(3)")
		return types.Null
	case "DECIMAL", "DEC", "NUMERIC":
		return p.decimalType()
	case "CHAR", "CHARACTER", "VARCHAR":
		return p.stringType(name == "VARCHAR", types.KindChar, types.KindString)
	case "BINARY", "VARBINARY":
		return p.stringType(name == "VARBINARY", types.KindBinary, types.KindBytes)
	case "TIME":
		t := types.Time(p.parameter("precision", 0, 0, 9))
		p.accept("WITHOUT", "TIME", "ZONE")
		return t
	case "TIMESTAMP", "TIMESTAMP_LTZ":
		precision := p.parameter("precision", 6, 0, 9)
		if name == "TIMESTAMP_LTZ" || p.localZone() {
			return types.TimestampLTZ(precision)
		}
		return types.Timestamp(precision)
	case "INTERVAL":
		return p.intervalFields()[0].intervalType()
	case "ARRAY":
		return types.Array(p.typeArguments(1)[0])
	case "MULTISET":
		return types.Multiset(p.typeArguments(1)[0])
	case "MAP":
		parts := p.typeArguments(2)
		return types.Map(parts[0], parts[1])
	case "ROW":
		return p.rowType()
	case "DOUBLE":
		p.accept("PRECISION")
		return types.Double
	default:
		return plainTypes[name]
	}
}

// localZone reads what TIMESTAMP says of time zones.
func (p *parser) localZone() bool {
	p.refuse("use TIMESTAMP_LTZ", "WITH", "TIME", "ZONE")
	return !p.accept("WITHOUT", "TIME", "ZONE") && p.accept("WITH", "LOCAL", "TIME", "ZONE")
}

// parameter reads a number in parentheses, if there is one.
func (p *parser) parameter(what string, fallback, least, greatest int) int {
	if !p.accept("(") {
		return fallback
	}
	defer p.expect(")")
	return p.numberBetween(what, least, greatest)
}

func (p *parser) numberBetween(what string, least, greatest int) int {
	at, n := p.pos(), p.wholeNumber()
	if n < int64(least) || n > int64(greatest) {
		p.fail(at, "the %s is %d, and must be from %d to %d", what, n, least, greatest)
	}
	return int(n)
}

func (p *parser) decimalType() types.Type {
	t := types.Decimal(10, 0)
	if p.accept("(") {
		t.Precision = p.numberBetween("precision", 1, types.MaxDecimalPrecision)
		if p.accept(",") {
			t.Scale = p.numberBetween("scale", 0, t.Precision)
		}
		p.expect(")")
	}
	return t
}

func (p *parser) stringType(varying bool, paddedKind, varyingKind types.Kind) types.Type {
	if !varying && !p.accept("VARYING") {
		return types.Type{Kind: paddedKind, Precision: p.parameter("length", 1, 1, longestPadding)}
	}
	// The greatest length is Flink's way to say any length.
	return types.Type{Kind: varyingKind, Precision: p.parameter("length", 0, 1, math.MaxInt32) % math.MaxInt32}
}

func (p *parser) typeArguments(count int) []types.Type {
	p.expect("<")
	parts := []types.Type{p.dataType()}
	for len(parts) < count {
		p.expect(",")
		parts = append(parts, p.dataType())
	}
	p.expect(">")
	return parts
}

func (p *parser) rowType() types.Type {
	closer := ">"
	if p.expectOne("<", "(") == "(" {
		closer = ")"
	}
	seen := map[string]bool{}
	fields := list(p, func() types.Field {
		name := p.word()
		if seen[name.Text] {
			p.fail(name.Pos, "this ROW has two fields named %q", name.Text)
		}
		seen[name.Text] = true
		field := types.Field{Name: name.Text, Type: p.dataType()}
		if p.comment(); p.peek(0).kind == stringToken {
			p.next() // A description.
		}
		return field
	})
	p.closeList(closer)
	return types.Row(fields...)
}
