package wire

import "github.com/riffle/riffle/internal/record"

// Lease is a node's announcement of itself and of the tasks that it works on. It lapses unless renewed.
type Lease struct {
	Maps    bool `msgpack:"maps"`
	Reduces bool `msgpack:"reduces"`
	// Jobs has the deployments that the node can run, by ID, each with the tasks that it holds.
	Jobs map[string][]Task `msgpack:"jobs"`
	// Lacks has the deployments whose extensions the node does not have, by ID, each with those in words.
	Lacks map[string]string `msgpack:"lacks"`
	// Awaits has the IDs of the deployments in an older format that the node can run once they are migrated.
	Awaits []string `msgpack:"awaits"`
	// Reading has for each deployment how far the node's readers have come, which is often past their commits. It is for the status.
	Reading map[string][]Reading `msgpack:"reading"`
	// Gone is set, with nothing else but Reading, if this is no lease but a note that the node has gone. To an older node it is one that takes no work.
	Gone *Departure `msgpack:"gone"`
}

// Reading is how far a task past stage 0 has come in the commit log.
type Reading struct {
	Task     Task     `msgpack:"t"`
	Position Sequence `msgpack:"p"`
	// Commits is as a commit's Taken.
	Commits uint64 `msgpack:"n"`
}

// Departure tells of a node that has gone.
type Departure struct {
	// At is when it was last heard, by the server's clock. It is 0 in the node's own note, whose time that is.
	At record.Instant `msgpack:"at"`
	// Clean is set if it was stopped, and did not just fall silent.
	Clean bool `msgpack:"clean"`
	// Jobs is as in its last lease.
	Jobs map[string][]Task `msgpack:"jobs"`
}
