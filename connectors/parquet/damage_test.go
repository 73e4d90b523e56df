package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func withFooter(footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(append([]byte(magic), footer...), uint32(len(footer))), magic...)
}

func TestFilesThatAreNotWhole(t *testing.T) {
	good := fixture("sample/arrow_fallback.parquet")
	flipped := slices.Clone(good)
	flipped[bytes.Index(good, []byte("millrace"))]++
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "the file is empty"},
		{[]byte("id,name\n1,mill\n"), `not a Parquet file: it starts with "id,n"`},
		{[]byte("PARE and so on"), "encrypted"},
		{good[:4], "truncated"},
		{good[:len(good)-1], "truncated"},
		{[]byte("PAR1x\xff\xff\xff\x7fPAR1"), "its footer claims 2147483647 bytes"},
		{withFooter([]byte("\x29\xfc\xff\xff\xff\xff\x07")), "footer cannot be decoded"}, // A list of two billion.
		{withFooter(bytes.Repeat([]byte{0x1c}, 1<<20)), "nested too deeply"},
		{slices.Delete(slices.Clone(good), 100, 200), "damaged"},
		{flipped, "does not match its checksum"},
	} {
		_, err := readLines(sampleTable(), c.file, 0, 16)
		wantError(t, err, c.want)
	}
}

// Without checksums some damage cannot be seen, so a result is allowed. A panic or a large allocation is not.
func TestRandomDamage(t *testing.T) {
	eachSample(t, func(t *testing.T, good []byte) {
		const trials, allowance = 150, 16 << 20
		random, refused := rand.New(rand.NewPCG(1, uint64(len(good)))), 0
		for trial := range trials {
			file := slices.Clone(good)
			at := file[random.IntN(len(file)):]
			copy(at, [][]byte{{at[0] ^ 1<<random.IntN(8)}, {0, 0}, {0xfe, 0xff, 0xff, 0xff, 0x07}}[trial%3])
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := readLines(sampleTable(), file, trial%7, 16); err != nil {
				refused++
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > allowance {
				t.Errorf("trial %d allocated %d bytes", trial, after.TotalAlloc-before.TotalAlloc)
			}
		}
		if refused < trials/4 {
			t.Errorf("only %d of %d damaged files were refused", refused, trials)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"arrow_plain", "arrow_delta", "duckdb_v1", "spark_legacy"} {
		f.Add(fixture("sample/" + name + ".parquet"))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := readLines(sampleTable(), file, 3, 16); err != nil && err.Error() == "" {
			t.Error("the error says nothing")
		}
	})
}
