// Publish is a service that sends made-up sales to the job in ../sales.yaml, at the server that
// NATS_URL names.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/client"
)

type sale struct {
	Time   time.Time `json:"ts"`
	Shop   string    `json:"shop"`
	Amount int       `json:"amount"`
}

func main() {
	count := flag.Int("sales", 1000, "how many sales to publish")
	flag.Parse()
	if err := run(*count); err != nil {
		log.Fatal(err)
	}
}

func run(count int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.Name("till"), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()
	job, err := client.Open(ctx, nc, "sales")
	if err != nil {
		return err
	}
	live, err := job.Live(client.Options{OnWait: func(cause error) { log.Print("waiting: ", cause) }})
	if err != nil {
		return err
	}
	err = sell(ctx, live, count)

	// After a signal ctx has ended, and what was published still needs time to be stored.
	closing, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(err, live.Close(closing))
}

func sell(ctx context.Context, live *client.Live, count int) error {
	shops := []string{"Quay", "Mill", "Market"}
	for i := 0; i < count && ctx.Err() == nil; i++ {
		if err := live.Publish(ctx, sale{Time: time.Now(), Shop: shops[i%len(shops)], Amount: 1 + i%20}); err != nil {
			return err
		}
	}
	// Closing time: the job emits the open minute now. A service that runs for good needs no marker.
	return live.Mark(ctx)
}
