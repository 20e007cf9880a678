//go:build unix

package e2e

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
)

// service uses the Go client on a connection with the library's defaults, but for its reconnects.
type service struct {
	*bed
	ctx  context.Context
	conn *nats.Conn
	job  *client.Job
	// deaf makes the current connection drop what the server says.
	deaf atomic.Pointer[atomic.Bool]
	// waits has the causes of the publishers' waits.
	waits transcript
}

type deafConn struct {
	net.Conn
	deaf *atomic.Bool
}

func (c deafConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.deaf.Load() {
			return n, err
		}
	}
}

func (s *service) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	s.deaf.Store(new(atomic.Bool))
	return deafConn{conn, s.deaf.Load()}, err
}

// service deploys a job as j, and opens it.
func (b *bed) service(job string) *service {
	b.t.Helper()
	b.deploy("j", job)
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	b.t.Cleanup(cancel)
	s := &service{bed: b, ctx: ctx}
	var err error
	s.conn, err = nats.Connect(urlOf(b.addresses...), nats.SetCustomDialer(s), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	b.check(err)
	b.t.Cleanup(s.conn.Close)
	s.job, err = client.Open(ctx, s.conn, "j")
	b.check(err)
	return s
}

func (s *service) options() client.Options {
	return client.Options{OnWait: func(cause error) { _, _ = s.waits.Write([]byte(cause.Error() + "\n")) }}
}

func (s *service) live() *client.Live {
	live, err := s.job.Live(s.options())
	s.check(err)
	return live
}

// batch begins the batch b.
func (s *service) batch() *client.Batch {
	batch, err := s.job.Batch(s.ctx, "b", s.options())
	s.check(err)
	return batch
}

func (s *service) waitsBecause(cause string) {
	eventually(s.t, "a publisher waits because "+cause, func() bool { return strings.Contains(s.waits.String(), cause) })
}

// inputMessages returns how many messages the job's input has ever stored.
func (s *service) inputMessages() uint64 {
	name, err := s.js.StreamNameBySubject(s.ctx, "riffle.j.in")
	s.check(err)
	stream, err := s.js.Stream(s.ctx, name)
	s.check(err)
	return stream.CachedInfo().State.LastSeq
}

// rowsAre reads as many live rows as are wanted, and returns the position after them.
func (s *service) rowsAre(after client.Position, want string) client.Position {
	s.t.Helper()
	var got strings.Builder
	for row, err := range client.Results[json.RawMessage](s.ctx, s.job, after) {
		s.check(err)
		got.WriteString(string(row.Value) + "\n")
		if got.Len() >= len(want) {
			after = row.Position
			break
		}
	}
	same(s.t, "the rows", got.String(), want)
	return after
}

type numbered struct {
	N   int    `json:"n"`
	Pad string `json:"pad,omitempty"`
}

const census = "steps: {aggregate: {values: {all: count(), distinct: count_distinct(n)}}}"

func TestTheClientRepeatsWhatLostItsAckAndItCountsOnce(t *testing.T) {
	t.Parallel()
	s := newServeBed(t).service(census)
	withoutAck := func(publish func() error) {
		before, done := s.inputMessages(), make(chan error)
		s.deaf.Load().Store(true)
		go func() { done <- publish() }()
		eventually(t, "the message is stored", func() bool { return s.inputMessages() > before })
		s.check(s.conn.ForceReconnect())
		s.check(<-done)
		if s.inputMessages() < before+2 {
			t.Fatal("the message was not stored twice")
		}
	}
	live := s.live()
	withoutAck(func() error { return errors.Join(live.Publish(s.ctx, numbered{N: 1}), live.Flush(s.ctx)) })
	withoutAck(func() error { return live.Mark(s.ctx) })
	s.check(errors.Join(live.Publish(s.ctx, numbered{N: 2}), live.Publish(s.ctx, numbered{N: 3}), live.Mark(s.ctx), live.Close(s.ctx)))
	s.rowsAre(client.Position{}, `{"all":1,"distinct":1}`+"\n"+`{"all":2,"distinct":2}`+"\n")

	batch := s.batch()
	s.check(batch.Publish(s.ctx, numbered{N: 1}))
	withoutAck(func() error { return batch.End(s.ctx) })
	same(t, "the batch", s.run("riffle", "results", "j", "--batch", "b"), `{"all":1,"distinct":1}`+"\n")
}

func TestTheClientRidesOutKilledServers(t *testing.T) {
	t.Parallel()
	for name, servers := range map[string]int{"one": 1, "three": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, servers)
			s := b.service("{lanes: 2, partitions: 1, " + census + "}")
			b.nodes(1)
			live, batch := s.live(), s.batch()
			publish := func(from, to int) (err error) {
				for n := from; n < to && err == nil; n++ {
					err = errors.Join(live.Publish(s.ctx, numbered{n, "some more bytes"}), batch.Publish(s.ctx, numbered{n, "some more bytes"}))
				}
				return err
			}
			s.check(errors.Join(publish(0, 1), live.Mark(s.ctx)))
			position := s.rowsAre(client.Position{}, `{"all":1,"distinct":1}`+"\n")
			next, stop := iter.Pull2(client.Results[json.RawMessage](s.ctx, s.job, client.Position{}))
			defer stop()
			_, err, _ := next()
			s.check(errors.Join(err, publish(1, 20_000)))
			for _, server := range b.servers {
				server.kill()
			}
			done := make(chan error)
			go func() {
				done <- errors.Join(publish(20_000, 40_000), batch.End(s.ctx), live.Mark(s.ctx), live.Close(s.ctx))
			}()
			s.waitsBecause("the server is away")
			for _, server := range b.servers {
				server.start()
			}
			s.check(<-done)

			want := `{"all":39999,"distinct":39999}`
			row, err, _ := next()
			s.check(err)
			same(t, "the row of a reader that went on", string(row.Value), want)
			s.rowsAre(position, want+"\n")
			same(t, "the batch", s.run("riffle", "results", "j", "--batch", "b"), `{"all":40000,"distinct":40000}`+"\n")
		})
	}
}

func TestAFullInputHoldsTheClientBack(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	s := b.service(census)
	b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = 4 << 20 })
	const records, publishers = 1200, 4
	live := s.live()
	// Text that repeats would be packed into next to nothing.
	const padBytes = 10_000
	pad := func() string {
		noise := make([]byte, padBytes/4*3)
		_, _ = rand.Read(noise) // it never fails
		return base64.StdEncoding.EncodeToString(noise)
	}
	// With no node, 4 MiB are stored and a few more are held in memory.
	held, cancel := context.WithCancel(s.ctx)
	var taken int
	var publishing sync.WaitGroup
	publishing.Go(func() {
		for taken < records && live.Publish(held, numbered{taken, pad()}) == nil {
			taken++
		}
	})
	s.waitsBecause("input is full")
	cancel()
	publishing.Wait()
	if taken*padBytes > 10<<20 {
		t.Fatalf("the publisher took %d records", taken)
	}
	if err := live.Flush(held); !errors.Is(err, context.Canceled) {
		t.Fatalf("Flush returned %v", err)
	}

	batch, errs := s.batch(), make([]error, publishers+1)
	for p := range publishers {
		publishing.Go(func() {
			for n := taken + p; n < records && errs[p] == nil; n += publishers {
				errs[p] = live.Publish(s.ctx, numbered{n, pad()})
			}
		})
	}
	publishing.Go(func() {
		for n := 0; n < records/4 && errs[publishers] == nil; n++ {
			errs[publishers] = batch.Publish(s.ctx, numbered{n, pad()})
		}
	})
	b.nodes(1)
	publishing.Wait()
	s.check(errors.Join(append(errs, batch.End(s.ctx), live.Mark(s.ctx), live.Close(s.ctx))...))
	s.rowsAre(client.Position{}, `{"all":1200,"distinct":1200}`+"\n")
	same(t, "the batch", s.run("riffle", "results", "j", "--batch", "b"), `{"all":300,"distinct":300}`+"\n")
}

func TestTheClientKnowsAJobFromALaterOneOfItsName(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	old := b.service("{}")
	live := old.live()
	old.check(live.Publish(old.ctx, numbered{N: 1}))
	var position client.Position
	var s *service
	var last error
	for row, err := range client.Results[numbered](old.ctx, old.job, position) {
		last = err
		if err == nil {
			position = row.Position
			b.run("riffle", "remove", "j", "--yes")
			s = b.service("{}")
			b.publish("riffle.j.in", `{"n":2}`, `{"n":3}`)
			s.rowsAre(client.Position{}, `{"n":2}`+"\n"+`{"n":3}`+"\n")
		}
		if row.Value.N > 1 {
			t.Fatal("the reader went on in the later job")
		}
	}
	if !errors.Is(last, client.ErrNoJob) {
		t.Errorf("the reader ended with %v", last)
	}
	if err := errors.Join(live.Publish(old.ctx, numbered{N: 4}), live.Close(old.ctx)); !errors.Is(err, client.ErrNoJob) {
		t.Errorf("the publisher ended with %v", err)
	}
	for _, last = range client.Results[numbered](s.ctx, s.job, position) {
		break
	}
	if !errors.Is(last, client.ErrExpired) {
		t.Errorf("the old position gave %v", last)
	}
}

func TestTheClientGoesOnThroughAReplace(t *testing.T) {
	t.Parallel()
	s := newServeBed(t).service("{}")
	live, err := s.job.Live(client.Options{Lane: 3})
	s.check(err)
	s.check(live.Publish(s.ctx, numbered{N: 1}))
	position := s.rowsAre(client.Position{}, `{"n":1}`+"\n")
	s.run("riffle", "deploy", "--replace", s.write("j.yaml", "{lanes: 2, steps: {select: {n: n * 10}}}"))
	s.check(errors.Join(live.Publish(s.ctx, numbered{N: 2}), live.Close(s.ctx)))
	s.rowsAre(position, `{"n":20}`+"\n")
	batch := s.batch()
	for range 100 {
		s.check(batch.Publish(s.ctx, numbered{Pad: strings.Repeat("x", 10_000)}))
	}
	s.check(batch.End(s.ctx))
	if summary, err := s.job.Wait(s.ctx, "b"); err != nil || summary.Results != 100 {
		t.Errorf("the batch gave %+v and the error %v", summary, err)
	}
}
