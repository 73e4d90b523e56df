package millrace_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/print"
	"github.com/millrace-engine/millrace/frame"
)

func ExampleEngine_StartSQL() {
	program := millrace.Program{
		Functions:  []frame.Function{frame.Func("shout", strings.ToUpper)},
		Connectors: connectors.Registry{Connectors: []connectors.Connector{print.Connector()}},
	}
	engine, err := millrace.Open(context.Background(), millrace.Config{Program: program})
	if err != nil {
		log.Fatal(err)
	}
	run, err := engine.StartSQL("greet", `
		CREATE TABLE screen (greeting STRING) WITH ('connector' = 'print');
		INSERT INTO screen SELECT shout('hello')`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Wait(), engine.Close())
	// Output:
	// +I[HELLO]
	// <nil> <nil>
}
