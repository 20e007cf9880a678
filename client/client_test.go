package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
)

var start client.Position

// service is a connection to a server that runs one job.
type service struct {
	*testing.T
	nc  *nats.Conn
	job *client.Job
}

func newService(t *testing.T, job string) (context.Context, service) {
	t.Parallel()
	nc, stop := serve(job)
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return ctx, service{t, nc, must(client.Open(ctx, nc, "sales"))}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (s service) fails(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got the error %v, want one with %q", err, want)
	}
}

func (s service) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got the error %v, want %v", err, want)
	}
}

func (s service) same(got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("got %.500s, want %.500s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s service) send(ctx context.Context, id string, o client.Options, lines ...string) error {
	batch, err := s.job.Batch(ctx, id, o)
	for i := 0; i < len(lines) && err == nil; i++ {
		err = batch.PublishBytes(ctx, []byte(lines[i]))
	}
	if err != nil {
		return err
	}
	return batch.End(ctx)
}

func (s service) results(ctx context.Context) jetstream.Stream {
	return must(must(jetstream.New(s.nc)).Stream(ctx, "riffle_sales_results"))
}

// take returns up to n rows, and the first error.
func take[T any](n int, all iter.Seq2[client.Row[T], error]) (rows []client.Row[T], _ error) {
	for row, err := range all {
		if err != nil {
			return rows, err
		}
		if rows = append(rows, row); len(rows) == n {
			break
		}
	}
	return rows, nil
}

func values[T any](rows []client.Row[T], err error) (all []T) {
	for _, row := range must(rows, err) {
		all = append(all, row.Value)
	}
	return all
}

func sales(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf(`{"shop":"shop number %d","amount":%d}`, i, i))
	}
	return lines
}

func TestAServiceLinksNoServer(t *testing.T) {
	t.Parallel()
	linked := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()))
	if !strings.Contains(linked, "nats.go") || strings.Contains(linked, "nats-server") {
		t.Error("the client links nats-server; `go list -deps ./client` shows through what")
	}
}

func TestMistakesAreNamed(t *testing.T) {
	ctx, s := newService(t, totals)
	_, err := client.Open(ctx, s.nc, "sale")
	s.is(err, client.ErrNoJob)
	s.fails(err, `did you mean "sales"`)
	_, err = client.Open(ctx, s.nc, "a b")
	s.fails(err, "a job's name is")
	for want, o := range map[string]client.Options{"from 0 to 3": {Lane: 4}, "for a batch": {Part: 1, Parts: 1}, `"csv" is none`: {Format: "csv"}} {
		_, err = s.job.Live(o)
		s.fails(err, want)
	}
	for want, o := range map[string]client.Options{"for live traffic": {Lane: 1}, "part 0 of 2": {Parts: 2}, "part 1 of 0": {Part: 1}} {
		s.fails(s.send(ctx, "b", o), want)
	}
	s.fails(s.send(ctx, "a.b", client.Options{}), "a batch's ID is")
	_, err = s.job.Wait(ctx, ">")
	s.fails(err, "a batch's ID is")
}

func TestABadRecordDisturbsNoOther(t *testing.T) {
	ctx, s := newService(t, totals)
	rejects := must(s.nc.SubscribeSync("riffle.sales.rejects"))
	batch := must(s.job.Batch(ctx, "b", client.Options{}))
	check(batch.PublishBytes(ctx, []byte("[")))
	for _, record := range []any{nil, 7, []byte("{}"), map[string]float64{"amount": math.NaN()}, Sale{Shop: strings.Repeat("x", 1<<20)}} {
		s.is(batch.Publish(ctx, record), client.ErrBadRecord)
	}
	for _, record := range []string{"{}\n{}", "{}\r{}"} {
		s.is(batch.PublishBytes(ctx, []byte(record)), client.ErrBadRecord)
	}
	check(batch.PublishBytes(ctx, []byte("{\n  \"shop\": \"Quay\",\n  \"amount\": 1\n}\r\n")))
	check(batch.PublishBytes(ctx, []byte(`{"shop":`)))
	check(batch.Publish(ctx, &Sale{"Quay", 2}))
	check(batch.End(ctx))
	s.fails(batch.Publish(ctx, Sale{}), "has been ended")
	s.same(values(take(-1, client.BatchResults[Total](ctx, s.job, "b", start))), []Total{{"Quay", 3}})
	for _, want := range []string{`"source":"till","line":1,"record":"["`, `"source":"till","line":3,`} {
		if got := must(rejects.NextMsgWithContext(ctx)).Data; !strings.Contains(string(got), want) {
			t.Errorf("got the reject %s, want one with %s", got, want)
		}
	}
}

func TestARecordOfTextMayHaveSeveralLines(t *testing.T) {
	ctx, s := newService(t, `
input: {first_line: '^\S', pattern: '^(?P<shop>\S+) (?P<items>.*)'}
steps:
  - aggregate: {by: shop, values: {total: sum(len(words(items)))}}
`)
	_, err := s.job.Batch(ctx, "a", client.Options{Multiline: true})
	s.fails(err, "Multiline needs")
	batch := must(s.job.Batch(ctx, "b", client.Options{Format: "text", Multiline: true}))
	check(batch.PublishBytes(ctx, []byte("Quay rope\r\n tar\n oars\n")))
	check(batch.End(ctx))
	s.same(values(take(-1, client.BatchResults[Total](ctx, s.job, "b", start))), []Total{{"Quay", 3}})
}

func TestInputsArePartsWithFormatsOfTheirOwn(t *testing.T) {
	ctx, s := newService(t, `
inputs: {shops: {pattern: '(?P<shop>\w+) is (?P<id>\d+)'}, sums: {format: csv}}
steps: [{join: {left: {input: shops, key: id}, right: {input: sums, key: id}}}, {partition: {by: shop}}]`)
	check(s.send(ctx, "b", client.Options{Input: "shops", Format: "text", Part: 1, Parts: 2}, "Quay is 1"))
	check(s.send(ctx, "b", client.Options{Input: "sums", Part: 2, Parts: 2}, `{"id":1,"total":9}`))
	rows, err := take(-1, client.BatchResults[Total](ctx, s.job, "b", start))
	s.same(values(rows, err), []Total{{"Quay", 9}})
	s.same(rows[0].Output, "Quay")
	s.is(must(s.job.Batch(ctx, "c", client.Options{Format: "text"})).Publish(ctx, Sale{}), client.ErrBadRecord)
}

func TestABatchCanBeSentAgainButNotChanged(t *testing.T) {
	ctx, s := newService(t, "steps: {aggregate: {values: {total: count()}}}")
	lines := sales(20_000)
	cutOff := func(id string) *client.Batch {
		batch := must(s.job.Batch(ctx, id, client.Options{}))
		for _, line := range lines[:15_000] {
			check(batch.PublishBytes(ctx, []byte(line)))
		}
		return batch
	}
	cutOff("again")
	for range 2 {
		check(s.send(ctx, "again", client.Options{}, lines...))
		s.same(values(take(-1, client.BatchResults[Total](ctx, s.job, "again", start))), []Total{{"", len(lines)}})
	}
	s.fails(s.send(ctx, "again", client.Options{}, lines[1:]...), "other content")

	cutOff("mixed")
	check(s.send(ctx, "mixed", client.Options{}, lines[1:]...))
	_, err := s.job.Wait(ctx, "mixed")
	s.fails(err, "other content")

	check(cutOff("aborted").Abort(ctx, "the till is on fire"))
	_, err = take(-1, client.BatchResults[Total](ctx, s.job, "aborted", start))
	s.fails(err, "the till is on fire")

	check(s.send(ctx, "empty", client.Options{}))
	s.same(values(take(-1, client.BatchResults[Total](ctx, s.job, "empty", start))), []Total{{}})
}

func TestEveryPositionOfABatchGoesOnWithTheNextRow(t *testing.T) {
	// Two rows share a message, one takes several, and the rest share one.
	ctx, s := newService(t, "steps: {set: {shop: 'concat(shop, shop, shop)'}}")
	var lines []string
	var want []Sale
	for i, size := range []int{1, 2, 800_000, 3, 4} {
		lines = append(lines, fmt.Sprintf(`{"shop":%q,"amount":%d}`, strings.Repeat("x", size), i))
		want = append(want, Sale{strings.Repeat("x", 3*size), i})
	}
	check(s.send(ctx, "other", client.Options{}, lines[0]))
	must(s.job.Wait(ctx, "other"))
	check(s.send(ctx, "b", client.Options{}, append(lines, "rejected", lines[0])...))
	want = append(want, want[0])
	rows, err := take(-1, client.BatchResults[Sale](ctx, s.job, "b", start))
	s.same(values(rows, err), want)
	for i, row := range rows {
		var stored client.Position
		check(json.Unmarshal(must(json.Marshal(row.Position)), &stored))
		s.same(values(take(-1, client.BatchResults[Sale](ctx, s.job, "b", stored))), want[i+1:])
	}
	_, err = take(-1, client.BatchResults[Sale](ctx, s.job, "other", rows[1].Position))
	s.fails(err, "not in the batch other")

	check(s.results(ctx).Purge(ctx, jetstream.WithPurgeKeep(2)))
	_, err = take(-1, client.BatchResults[Sale](ctx, s.job, "b", start))
	s.is(err, client.ErrExpired)
}

func TestLiveRowsComeWholeAndLossIsLoud(t *testing.T) {
	ctx, s := newService(t, "steps: {set: {shop: 'concat(shop, shop, shop)'}}")
	check(s.send(ctx, "b", client.Options{}, `{"shop":"not live"}`))
	must(s.job.Wait(ctx, "b"))
	live, large := must(s.job.Live(client.Options{Lane: 2})), strings.Repeat("x", 800_000)
	for _, line := range []string{`{"shop":"a"}`, `rejected`, `{"shop":"` + large + `"}`, `{"amount":"many"}`, `{"shop":"b"}`} {
		check(live.PublishBytes(ctx, []byte(line)))
	}
	check(live.Close(ctx))
	check(live.Close(ctx))
	s.fails(live.Publish(ctx, Sale{}), "closed")

	var shops []string
	var positions []client.Position
	for row, err := range client.Results[Sale](ctx, s.job, start) {
		shops, positions = append(shops, row.Value.Shop), append(positions, row.Position)
		if len(shops) == 3 {
			s.fails(err, `"amount":"many"`)
			continue
		}
		check(err)
		if len(shops) == 4 {
			break
		}
	}
	if !slices.Equal(shops, []string{"aaa", large + large + large, "", "bbb"}) {
		t.Errorf("got the shops %.20q", shops)
	}
	s.same(values(take(1, client.Results[Sale](ctx, s.job, positions[2]))), []Sale{{"bbb", 0}})

	results := s.results(ctx)
	check(results.DeleteMsg(ctx, results.CachedInfo().State.LastSeq-1))
	_, err := take(3, client.Results[json.RawMessage](ctx, s.job, positions[1]))
	s.is(err, client.ErrExpired)
	check(results.Purge(ctx))
	_, err = take(1, client.Results[Sale](ctx, s.job, positions[2]))
	s.is(err, client.ErrExpired)
}

func TestAClosedConnectionEndsEveryWait(t *testing.T) {
	ctx, s := newService(t, "{}")
	live, batch := must(s.job.Live(client.Options{})), must(s.job.Batch(ctx, "b", client.Options{}))
	check(live.Publish(ctx, Sale{}))
	check(live.Flush(ctx))
	var last error
	for _, last = range client.Results[Sale](ctx, s.job, start) {
		s.nc.Close()
	}
	s.is(last, nats.ErrConnectionClosed)
	check(live.Publish(ctx, Sale{}))
	err := live.Close(ctx)
	s.is(err, nats.ErrConnectionClosed)
	s.fails(err, "the last 1 of 2 records")
	s.is(batch.End(ctx), nats.ErrConnectionClosed)
	_, err = client.Open(ctx, s.nc, "sales")
	s.is(err, nats.ErrConnectionClosed)
}

func TestStoredPositionsKeepTheirText(t *testing.T) {
	for text, valid := range map[string]bool{"": true, "1-1898b5d9b3d68000-300-7": true,
		"2-1898b5d9b3d68000-300-7": false, "1-1898b5d9b3d68000-300": false, "1-1898b5d9b3d68000-300-7x": false, "300": false} {
		var p client.Position
		if err := p.UnmarshalText([]byte(text)); (err == nil) != valid || valid && p.String() != text {
			t.Errorf("%q gives %q and the error %v", text, p, err)
		}
	}
}
