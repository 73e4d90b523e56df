package parquet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// sampleTable declares the files under testdata/sample.
func sampleTable() connectors.Table {
	person := types.Row(named("name", types.String), named("scores", types.Array(types.Int)))
	return tableOf(
		named("id", types.Int), named("flag", types.Boolean), named("tiny", types.TinyInt), named("small", types.SmallInt),
		named("medium", types.Int), named("big", types.BigInt), named("single", types.Float), named("twice", types.Double),
		named("cents", types.Decimal(7, 2)), named("money", types.Decimal(18, 4)), named("vast", types.Decimal(38, 10)),
		named("word", types.String), named("blob", types.Bytes), named("day", types.Date), named("moment", types.Timestamp(6)),
		named("dense", types.Array(types.Int)), named("grid", types.Array(types.Array(types.String))),
		named("who", person), named("crowd", types.Array(person)), named("index", types.Map(types.String, person)),
	)
}

func eachSample(t *testing.T, test func(t *testing.T, file []byte)) {
	for _, entry := range must(os.ReadDir("testdata/sample")) {
		t.Run(entry.Name(), func(t *testing.T) { test(t, fixture("sample/"+entry.Name())) })
	}
}

func TestOtherWritersFromEveryRow(t *testing.T) {
	want := strings.Split(strings.TrimSpace(string(fixture("sample.txt"))), "\n")
	eachSample(t, func(t *testing.T, file []byte) {
		wantLines(t, sampleTable(), file, 0, column.BatchRows, want)
		for skip := range len(want) + 1 {
			wantLines(t, sampleTable(), file, skip, 1+skip%9, want[skip:])
		}
		_, err := open(sampleTable(), file, len(want)+1)
		wantError(t, err, "now it has only 40")
	})
}

func TestConversions(t *testing.T) {
	file := fixture("odd_types.parquet")
	for _, c := range []struct {
		column   string
		declared types.Type
		want     string // The two rows.
	}{
		{"u8", types.SmallInt, "255 / 0"},
		{"u8", types.TinyInt, `row 1: column "u8": 255 does not fit TINYINT / 0`},
		{"u32", types.BigInt, "4294967295 / 7"},
		{"u32", types.Decimal(12, 2), "4294967295.00 / 7.00"},
		{"u32", types.Float, `row 1: column "u32": 4294967295 does not fit FLOAT / 7.0`},
		{"u64", types.BigInt, `row 1: column "u64": 18446744073709551615 does not fit BIGINT / 7`},
		{"u64", types.Decimal(20, 0), "18446744073709551615 / 7"},
		{"exact", types.Double, `row 1: column "exact": 9007199254740993 does not fit DOUBLE / -9.007199254740992E15`},
		{"half", types.Float, "-1.5 / 65504.0"},
		{"uuid", types.String, "80000000-0000-0000-0000-00000000000a / NULL"},
		{"fixed", types.String, `ab / row 2: column "fixed": "\xffb" is not valid UTF-8; declare the column as BYTES to read it`},
		{"price", types.Decimal(10, 4), "1.2500 / -300.0000"},
		{"price", types.Decimal(4, 2), `1.25 / row 2: column "price": -300.00 does not fit DECIMAL(4, 2)`},
		{"price", types.Decimal(5, 1), `row 1: column "price": 1.25 does not fit DECIMAL(5, 1) / -300.0`},
		{"price", types.Int, `row 1: column "price": 1.25 does not fit INT / -300`},
		{"huge", types.Decimal(38, 0), `row 1: column "huge": a number of more than 38 digits does not fit DECIMAL(38, 0) / -5`},
		{"time_ms", types.Time(3), "23:59:59.999 / 00:00:00.000"},
		{"time_ns", types.Time(3), `01:02:03.123 / row 2: column "time_ns": a time 86400 seconds from midnight does not fit TIME(3)`},
		{"wall_ms", types.Timestamp(6), "1969-12-31 23:59:59.999000 / 3000-01-01 00:00:00.000000"},
		{"wall_ms", types.Timestamp(9), `1969-12-31 23:59:59.999000000 / row 2: column "wall_ms": 3000-01-01 00:00:00 does not fit TIMESTAMP(9); declare a precision of 6 or less`},
		{"wall_ns", types.Timestamp(9), "1969-12-31 23:59:59.999999999 / 2024-07-01 12:00:00.123456789"},
		{"wall_ns", types.Timestamp(2), "1969-12-31 23:59:59.99 / 2024-07-01 12:00:00.12"},
		{"instant", types.TimestampLTZ(3), `2024-07-01 12:00:00.000 / row 2: column "instant": a date outside the years 0 to 9999 does not fit TIMESTAMP_LTZ(3)`},
		{"day", types.Date, `2024-02-29 / row 2: column "day": a date outside the years 0 to 9999 does not fit DATE`},
		{"day", types.Timestamp(0), `2024-02-29 00:00:00 / row 2: column "day": a date outside the years 0 to 9999 does not fit TIMESTAMP(0)`},
		{"nothing", types.Array(types.Date), "NULL / NULL"},
		{"nothings", types.Array(types.String), "[NULL] / []"},
		{"lists", types.Array(types.TinyInt), `[NULL, 1, 2] / row 2: column "lists.element": 300 does not fit TINYINT`},
		{"pair", types.Row(named("extra", types.Date), named("left", types.Int)), "(NULL, 1) / NULL"},
		{"U8", types.Int, "255 / 0"},
		{"TWIN", types.Int, "3 / 4"},
	} {
		t.Run(c.column+" as "+c.declared.String(), func(t *testing.T) {
			table, want := tableOf(named(c.column, c.declared)), strings.Split(c.want, " / ")
			wantLines(t, table, file, 0, 1, want)
			if strings.HasPrefix(want[0], "row 1") {
				slices.Reverse(want) // A batch's bad records are shown last.
			}
			wantLines(t, table, file, 0, 2, want)
		})
	}
}

func TestCharacterSplitBetweenValues(t *testing.T) {
	lines := must(readLines(tableOf(named("split_rune", types.String)), fixture("odd_types.parquet"), 0, 2))
	if strings.Count(strings.Join(lines, ""), "is not valid UTF-8") != 2 {
		t.Errorf("got %q, want two bad records", lines)
	}
}

func TestTimeZones(t *testing.T) {
	for _, c := range []struct {
		column   string
		declared types.Type
		utc      string
		row      int
		want     string // An instant is shown in UTC.
	}{
		{"instant", types.Timestamp(0), "false", 0, "2024-07-01 14:00:00"},
		{"instant", types.Timestamp(0), "true", 0, "2024-07-01 12:00:00"},
		{"instant", types.TimestampLTZ(0), "false", 0, "2024-07-01 12:00:00"},
		{"wall_ns", types.Timestamp(0), "false", 1, "2024-07-01 12:00:00"},
		{"wall_ns", types.TimestampLTZ(4), "false", 1, "2024-07-01 10:00:00.1234"},
		{"wall_ns", types.TimestampLTZ(0), "true", 1, "2024-07-01 12:00:00"},
		{"changeover", types.TimestampLTZ(0), "false", 0, "2024-03-31 01:30:00"},
		{"changeover", types.TimestampLTZ(0), "false", 1, "2024-10-27 00:30:00"},
	} {
		table := withOption(tableOf(named(c.column, c.declared)), "parquet.utc-timezone", c.utc)
		table.Zone = must(time.LoadLocation("Europe/Berlin"))
		if got := must(readLines(table, fixture("odd_types.parquet"), c.row, 1))[0]; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestColumnsThatDoNotMatch(t *testing.T) {
	file, known := fixture("odd_types.parquet"), named("u8", types.Int)
	for want, columns := range map[string][]types.Field{
		`column "price" is declared as STRING, and the file stores it as FIXED_LEN_BYTE_ARRAY (DECIMAL(5,2))`: {named("price", types.String)},
		`column "lists" is declared as INT, and the file stores it as LIST<INT32>`:                            {named("lists", types.Int)},
		`column "lists.element" is declared as DATE, and the file stores it as INT32`:                         {named("lists", types.Array(types.Date))},
		`the file has none of the table's columns ["elsewhere"]; it has ["u8" "u32"`:                          {named("elsewhere", types.Int)},
		`column "pair": the file has none of its fields ["up"]`:                                               {named("pair", types.Row(named("up", types.Int)))},
		`the file has no column "prise"; did you mean "price"?`:                                               {known, named("prise", types.Int)},
		`the file has no column "Twin"; did you mean "twin"?`:                                                 {known, named("Twin", types.Int)},
	} {
		_, err := open(tableOf(columns...), file, 0)
		wantError(t, err, want)
	}
	table := tableOf(named("prise", types.Int), named("price", types.Decimal(5, 2)), named("elsewhere", types.String))
	wantLines(t, table, file, 0, 2, []string{"NULL|1.25|NULL", "NULL|-300.00|NULL"})
}

func TestRepeatedFieldsAreLists(t *testing.T) {
	type point struct{ X []int32 }
	type row struct{ Points []point }
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{[]point{{[]int32{1, 2}}, {}}}, {}, {[]point{{[]int32{3}}}}}); err != nil {
		t.Fatal(err)
	}
	table := tableOf(named("points", types.Array(types.Row(named("x", types.Array(types.Int))))))
	wantLines(t, table, file.Bytes(), 0, 2, []string{"[([1, 2]), ([])]", "[]", "[([3])]"})
}

func TestBitPackedLevels(t *testing.T) {
	levels, rest, err := cutLevels([]byte{0b00_01_10_11, 0b11_10_01_00, 0b10_000000, 42}, format.BitPacked, 3, 9)
	if got := must(levels.read(nil, 9)); err != nil || !slices.Equal(got, []int32{0, 1, 2, 3, 3, 2, 1, 0, 2}) || len(rest) != 1 {
		t.Errorf("got levels %v, then %v and error %v", got, rest, err)
	}
}

func TestStringsStayCoded(t *testing.T) {
	reader := must(open(tableOf(named("word", types.String)), fixture("sample/arrow_lz4.parquet"), 0))
	dictionaries := map[*column.Vector]bool{}
	for range 4 {
		batch := column.NewBatch([]types.Type{types.String})
		if _, _, err := reader.Read(batch, 10); err != nil || len(batch.Columns[0].Codes) != 10 {
			t.Fatalf("got %d codes and error %v", len(batch.Columns[0].Codes), err)
		}
		dictionaries[batch.Columns[0].Dictionary] = true
	}
	if len(dictionaries) != 1 {
		t.Errorf("one row group gave %d dictionaries", len(dictionaries))
	}
}

// The strings outgrow their dictionary, and NULLs are so rare that most levels are passed over as runs.
func TestStringsOfEveryLengthWithRareNulls(t *testing.T) {
	table := tableOf(named("word", types.String))
	batch := column.NewBatch(types.Of(table.Columns))
	for ; batch.Len < 100_000; batch.Len++ {
		if digits := fmt.Sprint(batch.Len); batch.Len%9973 == 9972 {
			batch.Columns[0].AppendNull()
		} else {
			batch.Columns[0].AppendString(strings.Repeat(digits, 40)[:batch.Len%41])
		}
	}
	file, want := must(encode(table, batch)), linesOf(batch)
	for _, limit := range []int{7, 1000, 30_000} {
		wantLines(t, table, file, limit, limit, want[limit:])
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(into []byte, offset int64) (int, error) {
	r.bytes += len(into)
	return r.ReaderAt.ReadAt(into, offset)
}

func TestReadsOnlyThePagesItNeeds(t *testing.T) {
	const rows = 500_000
	table := withOption(tableOf(named("a", types.BigInt), named("b", types.BigInt)), "parquet.compression", "none")
	batch := column.NewBatch(types.Of(table.Columns))
	for batch.Len = 0; batch.Len < rows; batch.Len++ {
		batch.Columns[0].Ints = append(batch.Columns[0].Ints, 0)
		batch.Columns[1].Ints = append(batch.Columns[1].Ints, int64(batch.Len))
	}
	file := must(encode(table, batch))
	for _, columns := range [][]int{{}, {1}} {
		source := &countingReader{ReaderAt: bytes.NewReader(file)}
		reader := must(must(Format().File(table)).Open(source, int64(len(file)), columns, rows-1000))
		into := column.NewBatch(slices.Repeat([]types.Type{types.BigInt}, len(columns)))
		_, _, err := reader.Read(into, 1)
		if want := strings.Repeat(fmt.Sprint(rows-1000), len(columns)); err != nil || reader.Rows() != rows || linesOf(into)[0] != want {
			t.Fatalf("got %q of %d rows and error %v", linesOf(into), reader.Rows(), err)
		}
		if source.bytes > len(file)/10 {
			t.Errorf("read %d of %d bytes for one value", source.bytes, len(file))
		}
	}
}

func TestWideRowsComeAFewAtATime(t *testing.T) {
	table := tableOf(named("pages", types.Array(types.String)))
	batch := column.NewBatch(types.Of(table.Columns))
	for page := make([]byte, 1<<19); batch.Len < 64; batch.Len++ {
		batch.Columns[0].Children[0].AppendBytes(page)
		batch.Columns[0].EndList()
	}
	reader := must(open(table, must(encode(table, batch)), 0))
	batch.Reset()
	if _, _, err := reader.Read(batch, column.BatchRows); err != nil || batch.Len == 0 || batch.Size() > batchBytes {
		t.Errorf("got %d rows in %d bytes and error %v", batch.Len, batch.Size(), err)
	}
}
