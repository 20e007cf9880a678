package wire

// Totals count records.
type Totals struct {
	// Read includes the rejected and the late.
	Read     int64 `msgpack:"read" json:"read"`
	Rejected int64 `msgpack:"rejected" json:"rejected"`
	Late     int64 `msgpack:"late" json:"late"`
	Results  int64 `msgpack:"results" json:"results"`
}

// Add counts other's records too.
func (t *Totals) Add(other Totals) {
	t.Read += other.Read
	t.Rejected += other.Rejected
	t.Late += other.Late
	t.Results += other.Results
}

// Tally is what some tasks learnt of a batch besides its rows. Tallies merge in any order.
type Tally struct {
	Totals   Totals          `msgpack:"totals"`
	Counters []CounterValues `msgpack:"counters"`
	// Fields has an element for each input.
	Fields []Fields `msgpack:"fields"`
	// Findings has one for each of the plan's checks, or none at all.
	Findings []Finding `msgpack:"findings"`
	// Outputs are the names that rows went to, up to one past the limit.
	Outputs []string `msgpack:"outputs"`
	// Balance is that of the batch's signed parts. Over all lanes it is 0, unless contents were mixed.
	Balance uint64 `msgpack:"balance"`
	Failure string `msgpack:"failure"`
}

// NegateCounters makes the tally one that takes back what has been counted.
func (t *Tally) NegateCounters() {
	for i := range t.Counters {
		c := &t.Counters[i]
		c.Other = -c.Other
		for i := range c.Counts {
			c.Counts[i] = -c.Counts[i]
		}
	}
}

// CounterValues is what one counter has counted. Values are encoded, and in order.
type CounterValues struct {
	Values [][]byte `msgpack:"v"`
	Counts []int64  `msgpack:"n"`
	Other  int64    `msgpack:"o,omitempty"`
}

// Fields says which fields the records of one input had.
type Fields struct {
	// Met has an element for each field that the job reads. It is empty if no record could be read.
	Met []bool `msgpack:"met"`
	// Names are some that the records did have, for hints.
	Names []string `msgpack:"names"`
}

// Finding is the stored form of an expr.Finding.
type Finding struct {
	Seen  uint8  `msgpack:"seen"`
	Right []byte `msgpack:"right"`
	Left  []byte `msgpack:"left"`
}
