// Read is a service that prints the results of the job in ../sales.yaml, from the server that
// NATS_URL names. When it is started again, it goes on where it stopped.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/client"
)

type takings struct {
	Minute time.Time `json:"window_start"`
	Shop   string    `json:"shop"`
	Sales  int       `json:"sales"`
	Total  int       `json:"total"`
}

func main() {
	file := flag.String("position", "sales.position", "the `file` that keeps the position")
	flag.Parse()
	if err := run(*file); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(file string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	position, err := load(file)
	if err != nil {
		return err
	}
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()
	job, err := client.Open(ctx, nc, "sales")
	if err != nil {
		return err
	}
	for row, err := range client.Results[takings](ctx, job, position) {
		if err != nil {
			return err
		}
		// A crash between these two repeats the row. A database can store both in one transaction.
		fmt.Printf("%s %s took %d in %d sales\n", row.Value.Minute.Format("15:04"), row.Value.Shop, row.Value.Total, row.Value.Sales)
		if err := save(file, row.Position); err != nil {
			return err
		}
	}
	return nil
}

func load(file string) (position client.Position, err error) {
	text, err := os.ReadFile(file)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = position.UnmarshalText(text)
	}
	return position, err
}

func save(file string, position client.Position) error {
	if err := os.WriteFile(file+".new", []byte(position.String()), 0o666); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
