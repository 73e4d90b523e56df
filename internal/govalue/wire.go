package govalue

import "encoding/binary"

// An encoded value is one of these tags and then what its comment says. Saved state holds them, so they never change.
const (
	tagNil     = iota
	tagBool    // A varint.
	tagInt     // A zigzag varint.
	tagUint    // A varint.
	tagFloat   // A varint of the float64's bits, reversed so that round numbers are short.
	tagText    // A length and bytes.
	tagOpaque  // A length and the bytes of a type that encodes itself.
	tagTime    // A length and bytes: seconds, nanoseconds, and unless it is UTC the zone's offset and name.
	tagPointer // A value.
	tagList    // A count and values.
	tagMap     // A count, and a key and a value for each.
	tagStruct  // The number of a field and its value, repeated, and then the number 0.
)

var tagNames = [...]string{"nil", "a bool", "an integer", "an unsigned integer", "a float", "a string", "a message",
	"a time", "a pointer", "a list", "a map", "a struct"}

// maxDepth is how many pointers, slices and maps a value can be inside. It is what stops a cycle.
const maxDepth = 10_000

func deeper(depth int) int {
	if depth >= maxDepth {
		failf("a value refers to itself, or is nested over %d deep, and cannot be stored", maxDepth)
	}
	return depth + 1
}

func appendHead(dst []byte, tag byte, n uint64) []byte {
	return binary.AppendUvarint(append(dst, tag), n)
}

func appendBytes[S string | []byte](dst []byte, tag byte, data S) []byte {
	return append(appendHead(dst, tag, uint64(len(data))), data...)
}

// expect returns what follows a tag.
func expect(data string, tag byte) string {
	if data[0] != tag {
		failf("saved state has %s where its type now has %s; undo the change, or give the field or the state a new name",
			tagNames[data[0]], tagNames[tag])
	}
	return data[1:]
}

func readVarint(data string) (n uint64, rest string) {
	for i := 0; ; i++ {
		if n |= uint64(data[i]&0x7f) << (7 * i); data[i] < 0x80 {
			return n, data[i+1:]
		}
	}
}

func readHead(data string, tag byte) (n uint64, rest string) { return readVarint(expect(data, tag)) }

// readCount returns how many values follow. Each takes a byte at least, so no more than that are made room for.
func readCount(data string, tag byte) (count int, rest string) {
	n, rest := readHead(data, tag)
	if n > uint64(len(rest)) {
		failf("saved state is damaged: it has %s that is longer than itself", tagNames[tag])
	}
	return int(n), rest
}

func readBytes(data string, tag byte) (value, rest string) {
	n, rest := readHead(data, tag)
	return rest[:n], rest[n:]
}

func readFieldNumber(data string) (number uint32, rest string) {
	return uint32(data[0]) | uint32(data[1])<<8 | uint32(data[2])<<16 | uint32(data[3])<<24, data[4:]
}

func zigzag(n int64) uint64   { return uint64(n<<1) ^ uint64(n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// skip passes over the value of a field that its struct no longer has.
func skip(data string) string {
	tag := data[0]
	switch tag {
	case tagNil:
		return data[1:]
	case tagPointer:
		return skip(data[1:])
	case tagStruct:
		number, rest := readFieldNumber(data[1:])
		for number != 0 {
			number, rest = readFieldNumber(skip(rest))
		}
		return rest
	}
	n, rest := readHead(data, tag)
	switch tag {
	case tagText, tagOpaque, tagTime:
		return rest[n:]
	case tagList, tagMap:
		for range n * uint64(1+tag-tagList) {
			rest = skip(rest)
		}
	}
	return rest
}
