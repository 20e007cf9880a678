package events

import (
	"io"
	"math/rand/v2"
	"time"
)

const distinctSymbols = 100_000

// WriteTrades writes records with the fields ts, symbol, size and price, one a millisecond.
func WriteTrades(w io.Writer, count int, format Format) error {
	return writeTicks(w, count, format, time.Millisecond, table{
		header: "ts,symbol,size,price\n",
		csv:    "%s,S%d,%d,%.2f\n",
		json:   `{"ts":"%s","symbol":"S%d","size":%d,"price":%.2f}` + "\n",
	})
}

// WriteQuotes writes records with the fields since, listed, depth and bid for the symbols of WriteTrades, one in ten milliseconds.
func WriteQuotes(w io.Writer, count int, format Format) error {
	return writeTicks(w, count, format, 10*time.Millisecond, table{
		header: "since,listed,depth,bid\n",
		csv:    "%s,S%d,%d,%.2f\n",
		json:   `{"since":"%s","listed":"S%d","depth":%d,"bid":%.2f}` + "\n",
	})
}

// writeTicks shuffles the times of each thousand records. No two have the same, since SQL leaves the order of those open.
func writeTicks(w io.Writer, count int, format Format, gap time.Duration, t table) error {
	const shuffled = 1000
	random := rand.New(rand.NewPCG(seed, uint64(gap)))
	symbols := rand.NewZipf(random, 1.05, 200, distinctSymbols-1)
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	var order []int
	return t.write(w, format, count, func(i int) []any {
		if i%shuffled == 0 {
			order = random.Perm(shuffled)
		}
		at := start.Add(time.Duration(i-i%shuffled+order[i%shuffled]) * gap)
		return []any{at.Format(timeLayout), symbols.Uint64(), 1 + random.IntN(500), 10 + 90*random.Float64()}
	})
}
