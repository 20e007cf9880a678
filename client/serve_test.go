package client_test

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/node"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// serve runs a job named sales on a real server with no port, and returns a service's connection.
// The tests with faults are in internal/e2e.
func serve(job string) (nc *nats.Conn, stop func()) {
	folder, err := os.MkdirTemp("", "riffle-client-*")
	check(err)
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: folder})
	check(err)
	s.Start()
	conn, err := broker.ConnectInProcess(s)
	check(err)
	graph, err := jobfile.Load("sales.yaml", []byte(job), jobfile.Files{})
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	_, err = deploy.Deploy(ctx, conn, deploy.Job{Graph: graph, Text: []byte(job)}, deploy.Options{})
	check(err)
	var running sync.WaitGroup
	running.Go(func() {
		(&node.Node{Name: "test", Maps: true, Reduces: true, MemoryBytes: 256 << 20, Log: slog.New(slog.DiscardHandler)}).Run(ctx, conn)
	})
	nc, err = nats.Connect("", nats.InProcessServer(s), nats.Name("till"))
	check(err)
	return nc, func() {
		nc.Close()
		cancel()
		running.Wait()
		conn.Close()
		s.Shutdown()
		s.WaitForShutdown()
		check(os.RemoveAll(folder))
	}
}
