package jsonpath

import (
	"encoding/json"
	"testing"
)

func FuzzFind(f *testing.F) {
	const document = `{"a": [1e3, -0.00000001, {"b c": "\u00e9\n"}, null], "a": [[true]], "": {}}`
	for _, path := range []string{"$", "lax $.a[2]['b c']", "$..*", "strict $.a[-1,0][0:5]", `$["a"].*`} {
		f.Add(path, document)
	}
	f.Fuzz(func(t *testing.T, written, text string) {
		path, badPath := Compile(written)
		root, badText := new(Reader).Read(text)
		if badPath != nil || badText != nil {
			return
		}
		if found, _ := path.Find(root); found != nil && !json.Valid(Append(nil, found)) {
			t.Errorf("%s in %s gives %s, which is not JSON", written, text, Append(nil, found))
		}
	})
}
