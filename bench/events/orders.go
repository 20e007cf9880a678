package events

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// WriteOrders writes a shop's orders as JSON Lines: wide and nested, with lists of varying length,
// escapes, and a field that only some have.
func WriteOrders(w io.Writer, count int) error {
	out := bufio.NewWriterSize(w, 1<<20)
	random := rand.New(rand.NewPCG(seed, seed))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	clock := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	var line []byte
	for id := range count {
		line = fmt.Appendf(line[:0], `{"id":%d,"placed":"%s","channel":"%s",`, id, clock.Format(timeLayout), pick("web", "app", "phone"))
		if random.IntN(5) == 0 {
			line = fmt.Appendf(line, `"note":"%s",`, pick(`ring twice\nthen wait`, `for \"Zoë\"`, "leave it at the door"))
		}
		line = fmt.Appendf(line, `"customer":{"id":"c%d","tier":"%s","verified":%t,"address":{"city":"%s","zip":"%05d","country":"%s"}},"items":[`,
			random.IntN(distinctUsers), pick("basic", "plus", "gold"), random.IntN(4) > 0, pick("Lyon", "Kyoto", "São Paulo", "Austin"), random.IntN(100_000), country(random))
		for range 1 + random.IntN(3) {
			line = fmt.Appendf(line, `{"sku":"s%d","quantity":%d,"price":%.2f},`, random.IntN(distinctURLs), 1+random.IntN(4), 30*random.ExpFloat64())
		}
		line = fmt.Appendf(line[:len(line)-1], `],"payment":{"method":"%s","amount":%.2f,"currency":"EUR","state":"%s"},"shipping":{"carrier":"%s","days":%d,"tracking":null}}`+"\n",
			pick("card", "invoice"), 80*random.ExpFloat64(), pick("paid", "paid", "paid", "refused"), pick("post", "courier"), 1+random.IntN(6))
		if _, err := out.Write(line); err != nil {
			return err
		}
		clock = clock.Add(time.Millisecond)
	}
	return out.Flush()
}
