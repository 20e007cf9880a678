//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/riffle/riffle/client"
)

type hit struct {
	Time    int64  `json:"ts"`
	User    string `json:"user"`
	URL     string `json:"url"`
	Country string `json:"country"`
	Status  int    `json:"status"`
	Bytes   int    `json:"bytes"`
	Latency int    `json:"latency_ms"`
}

// BenchmarkClient publishes from one goroutine to `riffle serve`, which syncs every message, until
// all is stored. The nodes start after that and must find every record, so give it a count that
// fits the job's input, such as -benchtime 3000000x.
func BenchmarkClient(b *testing.B) {
	hits, lines := make([]hit, 1024), make([][]byte, 1024)
	for i := range hits {
		hits[i] = hit{1_772_366_400_000 + int64(i), fmt.Sprint("user-", scatter(i, 100_000)), fmt.Sprint("/products/", i), "DE", 200, 1000 + 37*i, i % 300}
		lines[i], _ = json.Marshal(hits[i]) // it has nothing that JSON cannot hold
	}
	type publisher interface {
		Publish(context.Context, any) error
		PublishBytes(context.Context, []byte) error
	}
	measure := func(b *testing.B, s *service, to publisher, structs bool, end func(context.Context) error) {
		b.ResetTimer()
		for i := range b.N {
			var err error
			if structs {
				err = to.Publish(s.ctx, &hits[i%len(hits)])
			} else {
				err = to.PublishBytes(s.ctx, lines[i%len(lines)])
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		s.check(end(s.ctx))
		b.StopTimer()
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "records/s")
		s.nodes(1)
	}
	const job = "steps: {aggregate: {values: {n: count()}}}"
	for _, kind := range []string{"structs", "bytes"} {
		b.Run("live/"+kind, func(b *testing.B) {
			s := newBed(b).service(job)
			live := s.live()
			measure(b, s, live, kind == "structs", live.Mark)
			s.check(live.Close(s.ctx))
			s.rowsAre(client.Position{}, fmt.Sprintf(`{"n":%d}`+"\n", b.N))
		})
		b.Run("batch/"+kind, func(b *testing.B) {
			s := newBed(b).service(job)
			batch := s.batch()
			measure(b, s, batch, kind == "structs", batch.End)
			same(b, "the batch", s.run("riffle", "results", "j", "--batch", "b"), fmt.Sprintf(`{"n":%d}`+"\n", b.N))
		})
	}
}
