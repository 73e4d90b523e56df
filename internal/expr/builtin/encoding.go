package builtin

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var encodings = []function.Definition{
	function.Bound("MD5(data BYTES) STRING", "The MD5 digest, in lower-case hexadecimal.", digest(md5.New)),
	function.Bound("SHA1 or SHA(data BYTES) STRING", "The SHA-1 digest.", digest(sha1.New)),
	function.Bound("SHA224(data BYTES) STRING", "The SHA-224 digest.", digest(sha256.New224)),
	function.Bound("SHA256(data BYTES) STRING", "The SHA-256 digest.", digest(sha256.New)),
	function.Bound("SHA384(data BYTES) STRING", "The SHA-384 digest.", digest(sha512.New384)),
	function.Bound("SHA512(data BYTES) STRING", "The SHA-512 digest.", digest(sha512.New)),
	function.Bound("SHA2(data BYTES, bits INTEGER) STRING", "The SHA-2 digest of 224, 256, 384 or 512 bits.", bindSHA2),
	function.New("CRC32(data BYTES) BIGINT", "The IEEE checksum.",
		kernel.Func1(func(s string) int64 { return int64(crc32.ChecksumIEEE(kernel.Bytes(s))) })),
	function.New("HASH_CODE(text STRING) INT", "The size of Java's hash of a string.", kernel.Func1(javaHash)),
	function.New("TO_BASE64 or BASE64(data BYTES) STRING", "In Base64.", kernel.Build1(func(dst []byte, s string) ([]byte, error) {
		return base64.StdEncoding.AppendEncode(dst, kernel.Bytes(s)), nil
	})),
	function.New("FROM_BASE64(text BYTES) STRING", "The text that Base64 stands for.", kernel.Build1(fromBase64)),
	function.New("BIN(n INTEGER) STRING", "In binary; a negative number as 64 bits.",
		kernel.Build1(func(dst []byte, n int64) ([]byte, error) { return strconv.AppendUint(dst, uint64(n), 2), nil })),
	function.New("HEX(n INTEGER) STRING", "In upper-case hexadecimal.",
		kernel.Build1(func(dst []byte, n int64) ([]byte, error) { return fmt.Appendf(dst, "%X", uint64(n)), nil })),
	function.New("HEX(data BYTES) STRING", "Each byte as two hexadecimal digits.",
		kernel.Build1(func(dst []byte, s string) ([]byte, error) { return fmt.Appendf(dst, "%X", s), nil })),
	function.New("UNHEX(text STRING) BYTES", "The bytes that hexadecimal stands for; NULL if it is not hexadecimal.", kernel.Build1(fromHex)),
	function.Bound("ENCODE(text STRING, charset STRING) BYTES", "The text in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE or UTF-16LE.",
		transcode(encode)),
	function.Bound("DECODE(data BYTES, charset STRING) STRING", "The text that bytes in one of those stand for.", transcode(decode)),
}

// digester returns a function that appends a digest in hexadecimal.
func digester(h hash.Hash) func(dst []byte, data string) ([]byte, error) {
	var sum []byte
	return func(dst []byte, data string) ([]byte, error) {
		h.Reset()
		h.Write(kernel.Bytes(data))
		sum = h.Sum(sum[:0])
		return hex.AppendEncode(dst, sum), nil
	}
}

func digest(newHash func() hash.Hash) binder {
	return func(*function.Call) (kernel.Kernel, error) { return kernel.Build1(digester(newHash())), nil }
}

var errDigestSize = errors.New("the number of bits must be 224, 256, 384 or 512")

func bindSHA2(*function.Call) (kernel.Kernel, error) {
	bySize := map[int64]func([]byte, string) ([]byte, error){
		224: digester(sha256.New224()), 256: digester(sha256.New()), 384: digester(sha512.New384()), 512: digester(sha512.New()),
	}
	return kernel.Build2(func(dst []byte, data string, size int64) ([]byte, error) {
		if appendDigest := bySize[size]; appendDigest != nil {
			return appendDigest(dst, data)
		}
		return nil, errDigestSize
	}), nil
}

func javaHash(s string) int64 {
	var sum int32
	var units [2]uint16
	for _, r := range s {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			sum = sum*31 + int32(unit)
		}
	}
	return int64(max(sum, -sum))
}

func fromBase64(dst []byte, s string) ([]byte, error) {
	start := len(dst)
	dst, err := base64.RawStdEncoding.AppendDecode(dst, kernel.Bytes(strings.TrimRight(s, "=")))
	return kernel.MendText(dst, start), err
}

func fromHex(dst []byte, s string) ([]byte, error) {
	if len(s)%2 != 0 {
		s = "0" + s
	}
	dst, err := hex.AppendDecode(dst, kernel.Bytes(s))
	return orNull(dst, err == nil)
}

// charset has either a byte for each character up to its last, or 16-bit units in an order, or neither for UTF-8.
type charset struct {
	last   rune
	order  binary.AppendByteOrder
	marked bool // It starts with a byte order mark.
}

var charsets = map[string]charset{
	"UTF-8": {}, "UTF8": {}, "US-ASCII": {last: unicode.MaxASCII}, "ISO-8859-1": {last: unicode.MaxLatin1},
	"UTF-16BE": {order: binary.BigEndian}, "UTF-16LE": {order: binary.LittleEndian}, "UTF-16": {order: binary.BigEndian, marked: true},
}

func transcode(convert func(dst []byte, s string, set charset) []byte) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		named, err := cached(c, 1, func(name string) (charset, error) {
			if set, ok := charsets[strings.ToUpper(name)]; ok {
				return set, nil
			}
			return charset{}, fmt.Errorf("the charset %.60q is not one of %s", name, strings.Join(slices.Sorted(maps.Keys(charsets)), ", "))
		})
		return kernel.Build2(func(dst []byte, s, name string) ([]byte, error) {
			set, err := named(name)
			return convert(dst, s, set), err
		}), err
	}
}

func encode(dst []byte, s string, set charset) []byte {
	if set.marked && s != "" {
		s = "\uFEFF" + s
	}
	var units [2]uint16
	for _, r := range s {
		switch {
		case set.order != nil:
			for _, unit := range utf16.AppendRune(units[:0], r) {
				dst = set.order.AppendUint16(dst, unit)
			}
		case set.last == 0:
			dst = utf8.AppendRune(dst, r)
		case r <= set.last:
			dst = append(dst, byte(r))
		default:
			dst = append(dst, '?')
		}
	}
	return dst
}

func decode(dst []byte, data string, set charset) []byte {
	if set.order != nil {
		return decodeUTF16(dst, data, set)
	}
	if set.last == 0 {
		return kernel.MendText(append(dst, data...), len(dst))
	}
	for _, c := range kernel.Bytes(data) {
		if rune(c) > set.last {
			dst = utf8.AppendRune(dst, utf8.RuneError)
		} else {
			dst = utf8.AppendRune(dst, rune(c))
		}
	}
	return dst
}

func decodeUTF16(dst []byte, data string, set charset) []byte {
	little := set.order == binary.LittleEndian
	if set.marked && (strings.HasPrefix(data, "\xff\xfe") || strings.HasPrefix(data, "\xfe\xff")) {
		little, data = data[0] == 0xff, data[2:]
	}
	var units []uint16
	for pair := range slices.Chunk(kernel.Bytes(data), 2) {
		switch {
		case len(pair) < 2:
			units = append(units, utf8.RuneError)
		case little:
			units = append(units, binary.LittleEndian.Uint16(pair))
		default:
			units = append(units, binary.BigEndian.Uint16(pair))
		}
	}
	return append(dst, string(utf16.Decode(units))...)
}
