package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/valyala/fastjson"
	"github.com/zeebo/xxh3"
)

// answer stands for the table that a changelog leaves, whatever the order of its changes.
type answer struct {
	Rows int64
	Hash uint64
}

func (j job) answer() (a answer, _ error) {
	paths, _ := filepath.Glob(j.file("out/[^._]*")) // The pattern is sound.
	var parser fastjson.Parser
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return a, err
		}
		for line := range bytes.Lines(text) {
			change, err := parser.ParseBytes(line)
			if err != nil {
				return a, fmt.Errorf("%s: %w", path, err)
			}
			a.add(change.GetObject("before"), -1)
			a.add(change.GetObject("after"), 1)
		}
	}
	return a, nil
}

var timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+$`)

// add counts a row, if there is one. Engines differ in how they spell numbers, and in a time's trailing zeros.
func (a *answer) add(row *fastjson.Object, times int64) {
	if row == nil {
		return
	}
	var spelt []byte
	row.Visit(func(_ []byte, value *fastjson.Value) {
		switch text := value.GetStringBytes(); {
		case value.Type() == fastjson.TypeNumber:
			number, _ := strconv.ParseFloat(value.String(), 64) // No value has more digits than a float holds.
			spelt = strconv.AppendFloat(spelt, number, 'g', -1, 64)
		case timestamp.Match(text):
			spelt = append(spelt, bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))...)
		case text != nil:
			spelt = append(spelt, text...)
		default:
			spelt = value.MarshalTo(spelt)
		}
		spelt = append(spelt, 0)
	})
	a.Rows, a.Hash = a.Rows+times, a.Hash+uint64(times)*xxh3.Hash(spelt)
}
