// Node runs one node of a Millrace cluster. It is `millrace node` and nothing else.
package main

import "github.com/millrace-engine/millrace/cli"

func main() { cli.NodeMain() }
