// Command reducenode runs the reduce tasks and the publisher of every deployed job.
package main

import (
	"os"

	"github.com/riffle/riffle/internal/cli"
)

func main() { os.Exit(cli.ReduceNode()) }
