package client_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
)

const balances = "lanes: 1\nsteps:\n  - aggregate: {by: shop, values: {total: sum(amount)}}\n  - filter: total != 0\noutput: {update: 10ms}\n"

type balance struct {
	Shop  string
	Total int
}

// move sends amounts to shops, which are given in turn, as one message.
func (s service) move(ctx context.Context, pairs ...any) {
	text := fmt.Sprintf(strings.Repeat(`{"shop":%q,"amount":%d}`+"\n", len(pairs)/2), pairs...)
	must(s.nc.RequestWithContext(ctx, "riffle.sales.in", []byte(text)))
}

func TestATableIsReadAndFollowedAnUpdateAtATime(t *testing.T) {
	ctx, s := newService(t, balances)
	next, stop := iter.Pull2(client.Updates[balance](ctx, s.job, start))
	defer stop()
	gets := func(want string) client.Position {
		t.Helper()
		update, err, _ := next()
		s.same(fmt.Sprint(update.Number, update.Reset, update.Changes, err), want)
		return update.Position
	}
	gets("0 true [] <nil>")
	s.move(ctx, "b", -3, "a b", 3)
	first := gets("1 false [{a=20b {a b 3} false all} {b {b -3} false all}] <nil>")
	s.move(ctx, "b", 3, "c", -3)
	gets("2 false [{b {b 0} true all} {c {c -3} false all}] <nil>")

	table := must(client.Table[balance](ctx, s.job))
	s.same(fmt.Sprint(table.Number, table.Reset, table.Changes), "2 true [{a=20b {a b 3} false all} {c {c -3} false all}]")
	s.move(ctx, "c", 1)
	for after, want := range map[client.Position]uint64{first: 2, table.Position: 3} {
		for update, err := range client.Updates[balance](ctx, s.job, after) {
			s.same(fmt.Sprint(update.Number, update.Reset, err), fmt.Sprint(want, false, nil))
			break
		}
	}

	_, err := client.Table[[]int](ctx, s.job)
	s.fails(err, "cannot read the row")
	_, err = take(1, client.Results[balance](ctx, s.job, start))
	s.is(err, client.ErrUpdates)
}

func TestUpdatesThatAreNoLongerKeptGiveWayToTheTable(t *testing.T) {
	ctx, s := newService(t, strings.Replace(balances, "10ms", "10ms, keep: 1s", 1))
	var old client.Position
	for update, err := range client.Updates[balance](ctx, s.job, start) {
		check(err)
		if update.Number == 2 {
			break
		}
		old = update.Position
		s.move(ctx, "a", 1)
	}
	// Once the results have been trimmed, they have no change left.
	for results := s.results(ctx); len(must(results.Info(ctx, jetstream.WithSubjectFilter("riffle.sales.results.all"))).State.Subjects) > 0; {
		must(client.Table[balance](ctx, s.job))
	}
	for update, err := range client.Updates[balance](ctx, s.job, old) {
		s.same(fmt.Sprint(update.Number, update.Reset, update.Changes, err), "2 true [{a {a 2} false all}] <nil>")
		break
	}
}

func TestAJobThatDoesNotUpdateHasNoTable(t *testing.T) {
	ctx, s := newService(t, totals)
	_, err := client.Table[balance](ctx, s.job)
	s.is(err, client.ErrNoTable)
}
