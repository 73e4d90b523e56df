package program

import (
	"runtime/debug"
	"testing"
)

func TestOnlyACommittedCommandIsNamedByItsVersion(t *testing.T) {
	const module = "github.com/millrace-engine/millrace"
	for _, build := range []struct {
		path, version string
		want          bool
	}{
		{module + "/cmd/millrace", "v0.1.0", true},
		{module + "/cmd/node", "v0.0.0-20260302090000-0123456789ab", true},
		{module + "/cmd/millrace", "v0.1.0+dirty", false},
		{module + "/cmd/millrace", "(devel)", false},
		{module + "/examples/clusterjob", "v0.1.0", false},
		{"example.com/shop", "v1.0.0", false},
	} {
		if got := namedByVersion(&debug.BuildInfo{Path: build.path, Main: debug.Module{Version: build.version}}); got != build.want {
			t.Errorf("%s at %s: got %v", build.path, build.version, got)
		}
	}
}
