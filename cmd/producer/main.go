// Command producer sends files or standard input to a deployed job.
package main

import (
	"os"

	"github.com/riffle/riffle/internal/cli"
)

func main() { os.Exit(cli.Producer()) }
