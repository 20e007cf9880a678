package driver_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	sourceStream = "events"
	jobText      = "lanes: 2\npartitions: 1\ninput: {subjects: events.ours}\nsteps: {aggregate: {values: {n: count()}}}"
)

// fixture is the Log of a job that has just been deployed, and what others can do to its streams.
type fixture struct {
	*testing.T
	ctx     context.Context
	job     *task.Job
	log     driver.Log
	publish func(stream, subject string, h wire.Header, data string)
	delete  func(stream string, sequence wire.Sequence)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onEachLog runs a test on a real server, and for the same deployment in memory.
func onEachLog(t *testing.T, test func(*fixture)) {
	t.Parallel()
	s := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir()}))
	s.Start()
	defer s.WaitForShutdown()
	defer s.Shutdown()
	conn, nc := must(broker.ConnectInProcess(s)), must(nats.Connect("", nats.InProcessServer(s)))
	defer conn.Close()
	defer nc.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	js := must(jetstream.New(nc))
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: sourceStream, Subjects: []string{"events.*"}}))
	graph := must(jobfile.Load("job.yaml", []byte(jobText), jobfile.Files{}))
	job := &task.Job{Deployment: must(deploy.Deploy(ctx, conn, deploy.Job{Graph: graph, Text: []byte(jobText)}, deploy.Options{})).Deployment, Graph: graph}

	t.Run("JetStream", func(t *testing.T) {
		f := &fixture{T: t, ctx: ctx, job: job, log: natslog.New(conn, job)}
		f.publish = func(_, subject string, h wire.Header, data string) {
			must(js.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: h.Fields(), Data: []byte(data)}))
		}
		f.delete = func(stream string, sequence wire.Sequence) {
			f.check(must(js.Stream(ctx, stream)).DeleteMsg(ctx, uint64(sequence)))
		}
		test(f)
	})
	t.Run("memlog", func(t *testing.T) {
		var now record.Instant
		log := memlog.New(job, func() record.Instant {
			now++
			return now
		})
		f := &fixture{T: t, ctx: ctx, job: job, log: log}
		f.publish = func(stream, subject string, h wire.Header, data string) {
			f.check(log.Append(stream, &memlog.Message{Subject: subject, Header: h, Data: []byte(data)}))
		}
		f.delete = func(stream string, sequence wire.Sequence) { f.check(log.Delete(stream, sequence)) }
		test(f)
	})
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) same(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (f *fixture) failsAs(what string, err error, want driver.ErrorKind) {
	f.Helper()
	if kind := f.log.Classify(err); kind != want {
		f.Errorf("%s: got %v, of kind %d; want kind %d", what, err, kind, want)
	}
}

func (f *fixture) extent(stream string) driver.Extent { return must(f.log.Extent(f.ctx, stream)) }

func (f *fixture) await(s driver.Signal) {
	f.check(machine.Clock{}.Wait(f.ctx, time.Time{}, driver.Signals{s}))
}

// commit stores a task's next commit.
func (f *fixture) commit(t wire.Task) wire.Sequence {
	last, c := must(driver.New(f.job, f.log, machine.Clock{}).LastCommit(f.ctx, t)), f.job.Origin(t)
	c.Number = last.Number + 1
	return must(f.log.Commit(f.ctx, c, last.Sequence))
}

// drain returns all that a cursor delivers until it is drained.
func drain[M any](f *fixture, cursor driver.Cursor[M]) (all []M) {
	for {
		if m := must(cursor.Poll()); m != nil {
			all = append(all, *m)
			continue
		}
		_, drained, err := cursor.Check(f.ctx)
		f.check(err)
		if drained {
			return all
		}
	}
}

// read returns the messages of an input, without their times.
func (f *fixture) read(from driver.Input) []driver.Message {
	cursor := must(f.log.FollowInput(f.ctx, from))
	defer cursor.Close()
	all := drain(f, cursor)
	for i := range all {
		// A log in memory is given headers that have been parsed, and has no others.
		all[i].Stored, all[i].Headers = 0, nil
		if len(all[i].Data) == 0 {
			all[i].Data = nil
		}
	}
	return all
}
