package snapshot

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/millrace-engine/millrace/messages"
)

func TestRecordsHaveAnyNameAndSize(t *testing.T) {
	records, err := OpenRecords(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"../a b%2f", "Job", "job", "é"}
	valueOf := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 1+(valueLogBytes*(i/3))) }
	for i, name := range names {
		if err := records.SaveRecord("job/"+name, wrapperspb.Bytes(valueOf(i))); err != nil {
			t.Fatal(err)
		}
	}
	if listed, err := records.RecordNames("job/"); err != nil || !slices.Equal(listed, names) {
		t.Errorf("the names are %q (%v)", listed, err)
	}
	for i, name := range names {
		var loaded wrapperspb.BytesValue
		if err := records.LoadRecord("job/"+name, &loaded); err != nil || !bytes.Equal(loaded.Value, valueOf(i)) {
			t.Errorf("%s has %d bytes (%v)", name, len(loaded.Value), err)
		}
	}
}

func FuzzUnseal(f *testing.F) {
	original := &messages.JobRecord{Id: "id", Generation: 2, Committed: &messages.Manifest{Epoch: 3, Parts: []*messages.Part{{State: "sums"}}}}
	sealed, _ := Seal(original)
	f.Add(sealed)
	f.Add(sealed[:len(sealed)/2])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		if record := new(messages.JobRecord); Unseal(data, record) == nil && !proto.Equal(record, original) {
			t.Errorf("%v passes its checksum", record)
		}
	})
}
