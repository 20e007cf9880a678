// Package run runs a batch on this machine.
package run

import "github.com/riffle/riffle/internal/node"

// Batch is one batch to run in this process.
type Batch = node.Batch
