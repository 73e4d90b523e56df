// Millrace runs streaming SQL. See `millrace --help`.
package main

import (
	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/cli"
)

func main() { cli.Main(millrace.Program{}) }
