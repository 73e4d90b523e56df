package connectors

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/suggest"
)

// MaxRecordBytes is the longest record that a text format reads.
const MaxRecordBytes = 64 << 20

// Format turns bytes into rows and back. Its functions check the table's options, which are prefixed with its
// name, and its columns' types. A format that can be read from a file has either Text or File.
type Format struct {
	Name string // The value of the 'format' option, and the extension of files that are written.
	Text func(Table) (TextFormat, error)
	File func(Table) (FileFormat, error)
	// Encoder writes rows. If the table is Updating, each row's change is written too, as a column named _op.
	Encoder func(Table) (NewEncoder, error)

	// These are set for a format that can be the content of [Messages].
	MessageDecoder func(Table) (NewMessageDecoder, error)
	MessageEncoder func(Table) (NewMessageEncoder, error)
	// Changes is Retractions if the encoder has its own way to write changes, and so always takes them.
	Changes Changes
}

// Format returns the format that the table's 'format' option names, or fallback does if it is not "".
func (t Table) Format(fallback string) (Format, error) {
	names := make([]string, len(t.Formats))
	for i, format := range t.Formats {
		names[i] = format.Name
	}
	name := t.Options.String("format", fallback)
	if name == "" {
		t.Options.Required("format")
	}
	if at := slices.Index(names, name); at >= 0 {
		return t.Formats[at], nil
	}
	t.Options.Fail("format", "is '%s', and must be one of '%s'%s", name, strings.Join(names, "', '"), suggest.Hint(name, names))
	return Format{}, t.Options.Err()
}

// ErrShortHead asks for more of an input's first bytes.
var ErrShortHead = errors.New("the first record is not complete")

// TextFormat is a format whose records follow one another in a stream of UTF-8.
type TextFormat interface {
	// Begin learns what it must from the head of one input, such as a header, and returns how many bytes come
	// before the first record. whole says that head is all there is. A head that is cut anywhere gives either
	// ErrShortHead or the same answer as a longer one. columns are those to decode, in rising order.
	Begin(head []byte, whole bool, columns []int) (decoder TextDecoder, skip int, err error)
}

// TextDecoder reads the records of one input. It is safe for concurrent use.
type TextDecoder interface {
	// Frame returns the length of the longest prefix of data that is whole, terminated records.
	Frame(data []byte) int
	// Decode reads data, which Frame measured or which ends the input, into an empty batch and empty spans.
	// An error means that the whole input is misread, and stops the job whatever its options.
	Decode(data []byte, into *Batch, spans *Spans) error
}

// Span is where a record lies in a chunk, without its terminator.
type Span struct{ Start, End int32 }

// Spans locates the records of a chunk.
type Spans struct {
	Rows []Span // One for each decoded row. A record that holds several is repeated.
	Bad  []BadSpan
}

// BadSpan is a record that was left out.
type BadSpan struct {
	Span
	Fault
}

// FileFormat is a format that needs a whole file, such as Parquet.
type FileFormat interface {
	// Open prepares to read columns, in rising order, from the row after the first skip.
	Open(file io.ReaderAt, size int64, columns []int, skip int64) (RowReader, error)
}

// RowReader reads one file in order.
type RowReader interface {
	// Rows returns how many rows the whole file has.
	Rows() int64
	// Read fills an empty batch from the next rows, at most limit, and returns how many it consumed: 0 at the end.
	// Those that do not fit their columns' types are left out and listed, with Line counted from the file's start.
	Read(into *Batch, limit int) (consumed int, bad []BadRecord, err error)
}

// NewEncoder starts one output, such as a file.
type NewEncoder func(io.Writer) Encoder

// Encoder writes one output. A text format has written every row by the time Encode returns.
type Encoder interface {
	Encode(rows *Batch) error
	// Close ends the output, and leaves the writer open.
	Close() error
}

// Continuable is an [Encoder] whose later rows can be encoded apart from it, and at the same time.
type Continuable interface {
	// Continue returns an encoder for rows that follow some of this one's. It need not be closed.
	Continue(io.Writer) Encoder
}
