// Command riffle runs, deploys and reads MapReduce jobs on NATS.
package main

import (
	"os"

	"github.com/riffle/riffle/internal/cli"
)

func main() { os.Exit(cli.Riffle()) }
