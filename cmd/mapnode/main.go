// Command mapnode runs the map tasks of every deployed job.
package main

import (
	"os"

	"github.com/riffle/riffle/internal/cli"
)

func main() { os.Exit(cli.MapNode()) }
