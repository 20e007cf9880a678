package wire

// Replay says how far a file has been sent as live traffic. It lies among the receipts.
type Replay struct {
	// Producer is the name under which the file's records are numbered, and Sender that of the last to send them.
	Producer string `msgpack:"producer"`
	Sender   string `msgpack:"sender"`
	// Bytes and Digest sum up the file. EndsLine says that what is appended to it changes none of its records.
	Bytes    int64  `msgpack:"bytes"`
	Digest   uint64 `msgpack:"digest"`
	EndsLine bool   `msgpack:"ends_line"`
	// Records counts those that are stored. More may be, unless its sender has Stopped or is Done.
	Records uint64 `msgpack:"records"`
	Stopped bool   `msgpack:"stopped"`
	Done    bool   `msgpack:"done"`
	// Acked is Records as of the last that were sent from this place, and so on this place's lane.
	Acked uint64 `msgpack:"acked"`
}
