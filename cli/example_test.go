package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/frame"
)

// This is the main of a binary that has every command, and one more function for its scripts.
func ExampleMain() {
	cli.Main(millrace.Program{Functions: []frame.Function{frame.Func("shout", strings.ToUpper)}})
}

func ExampleExecute() {
	code := cli.Execute(context.Background(), []string{"run", "testdata/answer.sql", "--format", "json"}, os.Stdout, os.Stderr)
	fmt.Println("exit code", code)
	// Output:
	// {"answer":42}
	// exit code 0
}
