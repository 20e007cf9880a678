//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle/riffle/internal/wire"
)

// rekeyedSteps are jobs whose keys differ between the release and now. None drops a record before its window closes.
func rekeyedSteps() map[string]string {
	const values = `{n: count(), prices: count_distinct(price), all: set(price), pads: count_distinct(pad), from: first(id), to: last(id)}`
	return map[string]string{
		"groups":   `[{window: 1h}, {aggregate: {by: [size, kind], values: ` + values + `}}]`,
		"panes":    `[{partition: {by: kind}}, {window: {size: 2h, every: 1h}}, {aggregate: {by: size, values: ` + values + `}}]`,
		"sessions": `[{window: {gap: 10m}}, {aggregate: {by: size, values: ` + values + `}}]`,
		"args":     `[{window: 1h}, {aggregate: {by: [id, size], values: {a: 'arg_max(price, took)', b: 'arg_min(took, size)', most: max(took)}}}]`,
		"sort":     `[{window: 1h}, {sort: [took desc, size]}]`,
		"top":      `[{window: 1h}, {select: [size, took, price]}, {top: {n: 1000, by: size, order: price desc, ties: true, rank: rank}}]`,
		"distinct": `[{window: 1h}, {select: [size, kind]}, {distinct: all}]`,
		"shuffle":  `[{window: 1h}, {select: [size, kind]}, {shuffle: {seed: 3}}]`,
		"carried":  `[{window: 1h}, {sort: 'id < 60 ? id : -id'}, {window: 1d}, {aggregate: {by: size, values: {from: first(id), to: last(id), n: count()}}}]`,
		"untimed":  `[{window: 1h}, {select: [id, kind]}, {distinct: all}, {aggregate: {by: kind, values: {from: 'first(id) < 120', to: last(id)}}}]`,
		"lookup":   `[{lookup: {file: kinds.csv, key: kind, value: kind}}, {window: 1h}, {aggregate: {by: [size, version], values: {n: count()}}}]`,
		"join":     `[{window: 1h}, {join: {left: {input: a, key: [id, open]}, right: {input: b, key: [id, open]}, type: full}}]`,
		"nest":     `[{window: 1h}, {nest: {parent: {input: a, key: id}, child: {input: b, key: id, order: took desc}}}]`,
	}
}

// rekeyedEvents returns the records of a round for one side. Those of the first lie in a window that closes, and have the same keys in both releases.
func rekeyedEvents(round int, side string) string {
	const each = 60
	var text strings.Builder
	for i := round * each; i < (round+1)*each; i++ {
		size, price, took, open := fmt.Sprint(i%4), fmt.Sprint(i%7), fmt.Sprint(i), "true"
		if round > 0 {
			size, price = size+[]string{"", ".0", ".00"}[i%3], price+[]string{".50", ".5"}[i%2]
			took, open = fmt.Sprintf(`"%d.%d"`, i*37%120, i%3), map[string]string{"a": "true", "b": `"True"`}[side]
		}
		id := i
		if side == "b" && round > 0 {
			// Each has its match in another round.
			id = each + (i*7)%(2*each)
		}
		fmt.Fprintf(&text, `{"ts":%d,"id":%d,"size":%s,"kind":"k%d","price":%s,"took":%s,"open":%s,"pad":"%[2]d%[8]s"}`+"\n",
			1_600_002_000+i+min(round, 1)*4*3600, id, size, i%2, price, took, open, strings.Repeat(".", 10<<10))
	}
	return text.String()
}

func TestAMigrationRewritesTheKeysOfOpenWindows(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.write("kinds.csv", "kind,version\nk0,2.0\nk1,1.10\n")
	jobs, sides := rekeyedSteps(), map[string][]string{}
	for name, steps := range jobs {
		input := "input: {time: ts, idle: never}"
		sides[name] = []string{"a"}
		if name == "join" || name == "nest" {
			input, sides[name] = "inputs: {a: {time: ts, idle: never}, b: {time: ts, idle: never}}", []string{"a", "b"}
		}
		b.startReleased("riffle", "deploy", b.write(name+".yaml", input+"\nlanes: 1\npartitions: 3\nsteps: "+steps)).exits(0)
	}
	send := func(round int, awaitRead bool) {
		for name := range jobs {
			for _, side := range sides[name] {
				var headers []string
				if len(sides[name]) > 1 {
					headers = []string{wire.InputHeader, side}
				}
				b.publishWith("riffle."+name+".in", rekeyedEvents(round, side), headers...)
			}
		}
		for name := range jobs {
			if awaitRead {
				b.until(name, "has mapped the round", func(s status) bool { return s.Tasks[0].Backlog == 0 })
			}
		}
	}
	stop := func(p *process) {
		p.signal(syscall.SIGTERM)
		p.exits(0)
	}
	oldMap, oldReduce := b.startReleased("mapnode"), b.startReleased("reducenode")
	send(0, true)
	// The first window is due when the migration begins, and is emitted from the old entries.
	stop(oldReduce)
	send(1, true)
	stop(oldMap)
	for _, name := range []string{"groups", "sort"} {
		// With the least memory, these are rewritten in several runs.
		_, err := migrateWithin(t.Context(), b.open(name), 0)
		b.check(err)
	}
	b.nodes(1)
	send(2, false)

	for _, side := range []string{"a", "b"} {
		b.write(side+".jsonl", rekeyedEvents(0, side)+rekeyedEvents(1, side)+rekeyedEvents(2, side))
	}
	for name := range jobs {
		b.publish("riffle."+name+".end", "")
	}
	for name := range jobs {
		files := []string{"a.jsonl"}
		if len(sides[name]) > 1 {
			files = []string{"a=a.jsonl", "b=b.jsonl"}
		}
		b.resultsAre(name, b.run("riffle", append([]string{"run", name + ".yaml"}, files...)...))
	}
}

// The release's join has made more rows of these keys than a new one would of the same entries.
func TestAMigrationFinishesAnEmitThatWasCutOff(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{"sort": "[{sort: id desc}]", "join": "[{join: {left: {input: a, key: id}, right: {input: b, key: id}}}]"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			const ids = 60_000
			b.write("a.jsonl", linesOf(ids, func(i int) string { return fmt.Sprintf(`{"id":%d,"pad":"%s"}`, i, strings.Repeat("x", 300)) }))
			b.write("b.jsonl", linesOf(ids, func(i int) string { return fmt.Sprintf(`{"id":%d,"y":1}`+"\n"+`{"id":%[1]d.0,"y":2}`, i) }))
			b.startReleased("riffle", "deploy", b.write("j.yaml", "inputs: {a: {format: jsonl}, b: {format: jsonl}}\npartitions: 3\nsteps: "+steps)).exits(0)
			oldMap, oldReduce := b.startReleased("mapnode"), b.startReleased("reducenode", "--memory", "32MiB")
			b.run("producer", "j", "a=a.jsonl", "b=b.jsonl", "--batch", "b", "--no-wait")
			b.hasCommit("j", "is in the middle of its rows", func(c *wire.Commit) bool { return c.Emitted > 0 })
			oldReduce.kill()
			oldMap.kill()
			_, err := migrateJob(t.Context(), b.open("j"))
			b.check(err)
			b.nodes(1)
			// A batch that had ended keeps the release's order.
			want := b.startReleased("riffle", "run", "j.yaml", "a=a.jsonl", "b=b.jsonl").exits(0)
			same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), want)
		})
	}
}

func TestAMigrationFreesWhatAnEarlierTryHasLeft(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.startReleased("riffle", "deploy", b.write("j.yaml", sortJob)).exits(0)
	b.limitStorage(smallStorage)
	oldMap, oldReduce := b.startReleased("mapnode"), b.startReleased("reducenode")
	b.run("producer", "j", b.write("in.jsonl", padded(3)), "--batch", "b", "--part", "1/2")
	b.until("j", "has read the batch", func(s status) bool { return len(s.OpenBatches) == 1 && s.OpenBatches[0].Read == 3<<10 })
	oldMap.kill()
	oldReduce.kill()
	// A process that was killed has left checkpoints in all the room that there was.
	b.cutMigration("j", []string{writeToJob, writeToJob, ".blob.1.0.0."})
	store, block := b.open("j"), make([]byte, 256<<10)
	for err := error(nil); err == nil; {
		_, err = store.PutCheckpoint(t.Context(), wire.Task{Stage: 1}, 0, func(write func([]byte) error) error { return write(block) })
	}
	_, err := migrateJob(t.Context(), store)
	b.check(err)
	b.nodes(1)
	b.run("producer", "j", b.write("none.jsonl", ""), "--batch", "b", "--part", "2/2")
	same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), b.run("riffle", "run", "j.yaml", "in.jsonl"))
}

func TestAMigrationKeepsCellsApart(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.startReleased("riffle", "deploy", b.write("j.yaml", "steps: [{aggregate: {by: version, values: {n: count()}}}]")).exits(0)
	oldMap, oldReduce := b.startReleased("mapnode"), b.startReleased("reducenode")
	b.run("producer", "j", b.write("1.csv", "version\n1.1\n1.10\n2.0\n"), "--batch", "b", "--part", "1/2")
	b.until("j", "has read the batch", func(s status) bool { return len(s.OpenBatches) == 1 && s.OpenBatches[0].Read == 3 })
	oldMap.kill()
	oldReduce.kill()
	_, err := migrateJob(t.Context(), b.open("j"))
	b.check(err)
	b.nodes(1)
	b.run("producer", "j", b.write("2.csv", "version\n1.10\n2.0\n"), "--batch", "b", "--part", "2/2")
	same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b", "--format", "csv"), "version,n\n1.1,1\n1.10,2\n2.0,2\n")
}

func TestAReplaceTakesUpTheZoneOfAMigratedJob(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	const job = "input: {time: {field: ts, zone: Asia/Tokyo}}\nsteps: [{window: 1d}, {aggregate: {values: {n: count()}}}]"
	b.startReleased("riffle", "deploy", b.write("j.yaml", job)).exits(0)
	b.nodes(1)
	b.publish("riffle.j.in", `{"ts":"2026-03-14 08:00"}`)
	b.hasRead("j", 1)
	again := b.start("riffle", "deploy", "j.yaml")
	again.exits(0)
	again.says("--replace takes that up")
	b.replace("j", job).exits(0)
	b.publish("riffle.j.in", `{"ts":"2026-03-14 08:00"}`)
	b.publish("riffle.j.end", "")
	b.resultsAre("j", `{"window_start":"2026-03-13T00:00:00Z","window_end":"2026-03-14T00:00:00Z","n":1,"partial":true}`+"\n"+
		`{"window_start":"2026-03-14T00:00:00+09:00","window_end":"2026-03-15T00:00:00+09:00","n":1,"partial":true}`+"\n")
}
