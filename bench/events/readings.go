package events

import (
	"io"
	"math/rand/v2"
)

// WriteReadings writes what sensors have measured: three keys of text and three of integers, all
// evenly spread, and three measures. `device` and `sensor` have 30,000 values, and the other keys 100.
func WriteReadings(w io.Writer, count int, format Format) error {
	const few, many = 100, 30_000
	random := rand.New(rand.NewPCG(seed, seed))
	return table{
		header: "site,model,device,rack,slot,sensor,errors,retries,level\n",
		csv:    "s%03d,m%03d,d%010d,%d,%d,%d,%d,%d,%.6f\n",
		json:   `{"site":"s%03d","model":"m%03d","device":"d%010d","rack":%d,"slot":%d,"sensor":%d,"errors":%d,"retries":%d,"level":%.6f}` + "\n",
	}.write(w, format, count, func(int) []any {
		return []any{random.IntN(few), random.IntN(few), random.IntN(many), 1 + random.IntN(few), 1 + random.IntN(few), 1 + random.IntN(many),
			1 + random.IntN(5), 1 + random.IntN(15), 100 * random.Float64()}
	})
}
