package govalue

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"math/rand"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func guarded(do func()) (err error) {
	defer Guard("test", &err)
	do()
	return nil
}

// convert stores a value and reads it as another type.
func convert[To, From any](value From) (read To) {
	must(CodecFor[To]()).Decode(must(CodecFor[From]()).Append(nil, &value), &read)
	return read
}

type Inner struct {
	Small int8
	Ratio float32
}

type everything struct {
	Inner
	Flag   bool
	Count  uint32
	Wide   int64
	Text   string
	Blob   []byte
	Pair   [2]string
	Rows   []Inner
	Nested [][]float64
	Index  map[string][]int
	Maybe  *Inner
}

func TestRandomValuesComeBackFromBytesAndFromColumns(t *testing.T) {
	random, values := rand.New(rand.NewSource(1)), make([]everything, 50)
	for i := 1; i < len(values); i++ {
		value, _ := quick.Value(reflect.TypeFor[everything](), random)
		values[i] = value.Interface().(everything)
	}
	codec, columns := must(CodecFor[everything]()), must(ColumnsFor[everything]())
	encoded, vectors := column.New(codec.Type), column.NewVectors(types.Of(columns.Fields))
	codec.PutAll(encoded, values)
	columns.Put(vectors, values)
	if !reflect.DeepEqual(codec.GetAll(nil, encoded), values) || !reflect.DeepEqual(columns.Get(nil, vectors), values) {
		t.Error("the values changed")
	}
	for _, value := range values {
		if got := convert[struct{ Text string }](value); got.Text != value.Text {
			t.Errorf("passing over the other fields gave %q", got.Text)
		}
	}
}

func TestSpecialTypesComeBack(t *testing.T) {
	type tree struct {
		time.Time
		Address  netip.Addr
		Big      *big.Int
		Huge     uint64
		Children []tree
	}
	for _, zone := range []*time.Location{time.UTC, time.Local, time.FixedZone("odd", 4321)} {
		want := tree{time.Unix(1e10, 7).In(zone), netip.MustParseAddr("::1"), big.NewInt(-5), math.MaxUint64, []tree{{}}}
		if got := convert[tree](want); !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
	message := must(structpb.NewStruct(map[string]any{"a": []any{1, "b"}}))
	if got := convert[*structpb.Struct](message); !proto.Equal(got, message) {
		t.Errorf("got %v", got)
	}
}

func TestFieldsCanBeAddedMovedWidenedAndRenamed(t *testing.T) {
	type before struct {
		N    int32
		Name string
	}
	type after struct {
		Added []int
		Title string `millrace:"Name"`
		N     int64
	}
	if got := convert[after](before{7, "a"}); !reflect.DeepEqual(got, after{nil, "a", 7}) {
		t.Errorf("got %+v", got)
	}
	if !bytes.Equal(keyOf(before{7, "a"}), keyOf(after{nil, "a", 7})) {
		t.Error("the key changed")
	}
}

func keyOf[T any](value T) []byte { return must(KeyCodecFor[T]()).Append(nil, &value) }

func TestEqualKeysHaveTheSameBytesForEver(t *testing.T) {
	type key struct {
		At    time.Time
		Zero  float64
		Empty []int
		Tags  map[string]int
	}
	a := keyOf(key{time.Unix(5, 0).UTC(), 0, nil, map[string]int{"x": 1, "y": 2, "z": 3}})
	b := keyOf(key{time.Unix(5, 0).In(time.FixedZone("", 60)), math.Copysign(0, -1), []int{}, map[string]int{"z": 3, "y": 2, "x": 1}})
	if !bytes.Equal(a, b) || hex.EncodeToString(a) != "0b8dfc776307020a00911a1cab0a030501780202050179020405017a020600000000" {
		t.Errorf("got %x and %x", a, b)
	}
}

func refusal[T any]() error {
	_, err := CodecFor[T]()
	return err
}

func TestWhatCannotBeStoredIsAnError(t *testing.T) {
	type loop struct{ Next *loop }
	cycle := new(loop)
	cycle.Next = cycle
	_, recursive := ColumnFor[loop]()
	for want, err := range map[string]error{
		"field hidden of": refusal[[]struct{ hidden int }](),
		"field extra of": refusal[struct {
			time.Time
			extra int
		}](),
		"is an interface":     refusal[map[string]any](),
		"field C: a chan int": refusal[struct{ C chan int }](),
		"would both be saved": refusal[struct {
			Inner
			Small int
		}](),
		"contains itself":        recursive,
		"refers to itself":       guarded(func() { convert[*loop](cycle) }),
		"300 does not fit":       guarded(func() { convert[int8](300) }),
		"an integer where":       guarded(func() { convert[struct{ N string }](struct{ N int }{1}) }),
		"does not fit in BIGINT": guarded(func() { must(ColumnFor[uint64]()).Put(column.New(types.BigInt), []uint64{1 << 63}) }),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
