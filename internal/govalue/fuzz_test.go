package govalue

import (
	"bytes"
	"testing"
	"time"
)

// Bytes that are no encoding fail under a Guard. Any others give a value whose own encoding reads back.
func FuzzDecode(f *testing.F) {
	type value struct {
		All  everything
		At   time.Time
		Next *value
	}
	codec, key := must(CodecFor[value]()), must(KeyCodecFor[value]())
	f.Add(codec.Append(nil, &value{At: time.Unix(5, 6).UTC(), Next: new(value), All: everything{Inner: Inner{1, 2}, Text: "a", Blob: []byte{3},
		Pair: [2]string{"b"}, Rows: []Inner{{4, 5}}, Nested: [][]float64{{6}}, Index: map[string][]int{"c": {7}}, Maybe: &Inner{}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second value
		if guarded(func() { codec.Decode(data, &first) }) != nil {
			return
		}
		if codec.Decode(codec.Append(nil, &first), &second); !bytes.Equal(key.Append(nil, &first), key.Append(nil, &second)) {
			t.Errorf("%+v came back as %+v", first, second)
		}
	})
}
