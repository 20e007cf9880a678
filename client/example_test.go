package client_test

import (
	"context"
	"fmt"

	"github.com/riffle/riffle/client"
)

// totals is the job that the examples deploy as "sales".
const totals = "steps: {aggregate: {by: shop, values: {total: sum(amount)}}}"

type Sale struct {
	Shop   string `json:"shop"`
	Amount int    `json:"amount"`
}

type Total struct {
	Shop  string `json:"shop"`
	Total int    `json:"total"`
}

// A batch goes in, and its results come out.
func Example() {
	nc, stop := serve(totals)
	defer stop()

	ctx := context.Background()
	job, err := client.Open(ctx, nc, "sales")
	check(err)
	batch, err := job.Batch(ctx, "may", client.Options{})
	check(err)
	for _, sale := range []Sale{{"Quay", 3}, {"Mill", 5}, {"Quay", 4}} {
		check(batch.Publish(ctx, sale))
	}
	check(batch.End(ctx))

	for row, err := range client.BatchResults[Total](ctx, job, "may", client.Position{}) {
		check(err)
		fmt.Println(row.Value.Shop, row.Value.Total)
	}
	// Output:
	// Mill 5
	// Quay 7
}

func ExampleJob_Live() {
	nc, stop := serve(totals)
	defer stop()

	ctx := context.Background()
	job, err := client.Open(ctx, nc, "sales")
	check(err)
	live, err := job.Live(client.Options{})
	check(err)
	check(live.Publish(ctx, Sale{"Quay", 3}))
	check(live.PublishBytes(ctx, []byte(`{"shop": "Quay", "amount": 4}`)))
	// The job has no window, so it emits only at a marker.
	check(live.Mark(ctx))
	check(live.Close(ctx))

	for row, err := range client.Results[Total](ctx, job, client.Position{}) {
		check(err)
		fmt.Println(row.Value.Shop, row.Value.Total)
		break
	}
	// Output: Quay 7
}

// Each of two publishers sends a part, and a record that the job cannot use is counted.
func ExampleJob_Wait() {
	nc, stop := serve(totals)
	defer stop()

	ctx := context.Background()
	job, err := client.Open(ctx, nc, "sales")
	check(err)
	for i, line := range []string{`{"shop": "Quay", "amount": 3}`, `{"shop": "Mill", "amount": "five"}`} {
		part, err := job.Batch(ctx, "may", client.Options{Part: i + 1, Parts: 2})
		check(err)
		check(part.PublishBytes(ctx, []byte(line)))
		check(part.End(ctx))
	}

	summary, err := job.Wait(ctx, "may")
	check(err)
	fmt.Println(summary.Read, "read,", summary.Rejected, "rejected")
	// Output: 2 read, 1 rejected
}

// A reader stores its position, and the next one goes on from there.
func ExampleResults() {
	nc, stop := serve("steps: {filter: amount > 3}")
	defer stop()

	ctx := context.Background()
	job, err := client.Open(ctx, nc, "sales")
	check(err)
	live, err := job.Live(client.Options{})
	check(err)
	for _, sale := range []Sale{{"Mill", 5}, {"Quay", 3}, {"Quay", 4}} {
		check(live.Publish(ctx, sale))
	}
	check(live.Close(ctx))

	var stored []byte
	for range 2 {
		var position client.Position
		check(position.UnmarshalText(stored))
		for row, err := range client.Results[Sale](ctx, job, position) {
			check(err)
			fmt.Println(row.Value.Shop, row.Value.Amount)
			stored, err = row.Position.MarshalText()
			check(err)
			break
		}
	}
	// Output:
	// Mill 5
	// Quay 4
}
