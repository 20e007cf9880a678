package main

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// A tool is Riffle or a peer. To add a peer, implement this in a file of its own, and list its
// finder in findPeers.
type tool interface {
	name() string
	// command prepares one run, and returns its program and arguments, or errors.ErrUnsupported.
	command(t trial) ([]string, error)
}

// A selfTimer is a tool that is slow to start, and says how long its work took. It is run once.
type selfTimer interface {
	took(printed []byte) (time.Duration, error)
}

// A trial is what one run of a tool must do.
type trial struct {
	workload workload
	inputs   []dataFile
	// output is the CSV file to write, with a header.
	output string
	// scratch is a folder for whatever else the tool needs.
	scratch string
}

// errNotInstalled marks a peer that the benchmark goes on without.
var errNotInstalled = errors.New("not installed")

// findPeers returns the peers that are installed. The first is the oracle.
func findPeers(s settings, stderr io.Writer) ([]tool, error) {
	var peers []tool
	for _, find := range []func(settings) (tool, error){findDuckDB, findFlink} {
		switch peer, err := find(s); {
		case errors.Is(err, errNotInstalled):
			fmt.Fprintln(stderr, err)
		case err != nil:
			return nil, err
		case peer != nil:
			peers = append(peers, peer)
		}
	}
	return peers, nil
}
