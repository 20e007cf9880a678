//go:build !unix

package main

import "os"

// peakBytes is unknown here: the state of a process that has ended holds only its times.
func peakBytes(*os.ProcessState) int64 { return 0 }
