//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
)

// series returns the records with the numbers from first to last.
func series(first, last int) (records []string) {
	for n := first; n <= last; n++ {
		records = append(records, fmt.Sprintf(`{"n":%d}`, n))
	}
	return records
}

// seriesRows is what a job with no steps makes of a series.
func seriesRows(first, last int) string { return strings.Join(series(first, last), "\n") + "\n" }

// stopsWith waits until a job has stopped, and wants some words in the cause.
func (b *bed) stopsWith(job string, words ...string) {
	b.t.Helper()
	failure := b.until(job, "has stopped", func(s status) bool { return s.Failure != "" }).Failure
	for _, want := range words {
		if !strings.Contains(failure, want) {
			b.t.Errorf("%s has stopped, and the cause lacks %q: %s", job, want, failure)
		}
	}
}

// streamFolder returns where a lone server keeps the stream whose name ends so.
func (b *bed) streamFolder(ending string) string {
	b.t.Helper()
	found, err := filepath.Glob(filepath.Join(b.dir, "s0/jetstream/TEST/streams/*"+ending))
	if err != nil || len(found) != 1 {
		b.t.Fatalf("the folders of %s are %q: %v", ending, found, err)
	}
	return found[0]
}

// whileServersAreDown stops all servers for a change to their folders.
func (b *bed) whileServersAreDown(change func()) {
	b.t.Helper()
	for _, s := range b.servers {
		s.signal(syscall.SIGINT)
		s.wait()
	}
	change()
	for _, s := range b.servers {
		s.start()
	}
	b.reconnected()
}

// copyStream copies streams of a lone server, and returns a function that puts the copies in their places.
func (b *bed) copyStream(endings ...string) (fallBack func()) {
	b.t.Helper()
	copies := map[string]string{}
	b.whileServersAreDown(func() {
		for _, ending := range endings {
			folder, kept := b.streamFolder(ending), b.t.TempDir()
			b.check(os.CopyFS(kept, os.DirFS(folder)))
			copies[folder] = kept
		}
	})
	return func() {
		b.whileServersAreDown(func() {
			for folder, kept := range copies {
				b.check(os.RemoveAll(folder))
				b.check(os.CopyFS(folder, os.DirFS(kept)))
			}
		})
	}
}

// frozen stops a process for as long as something takes, so that it sees only the outcome.
func frozen(p *process, during func()) {
	p.signal(syscall.SIGSTOP)
	defer p.signal(syscall.SIGCONT)
	during()
}

func TestAStreamThatIsMadeAnewStopsTheJobOrIsReadWhole(t *testing.T) {
	t.Parallel()
	for name, subjects := range map[string][]string{"all its subjects": {"src.a"}, "some of them": {"src.*"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			config := jetstream.StreamConfig{Name: "SRC", Subjects: subjects}
			b.stream(config)
			b.deploy("stops", "{lanes: 1, input: {subjects: src.a}}")
			b.deploy("goes", "{lanes: 1, input: {subjects: src.a, on_gap: continue}}")
			mapNodes, _ := b.nodes(1)
			b.publish("src.a", series(1, 100)...)
			b.hasRead("stops", 100)
			b.hasRead("goes", 100)
			frozen(mapNodes[0], func() {
				b.check(b.js.DeleteStream(t.Context(), "SRC"))
				b.stream(config)
				b.publish("src.a", series(101, 250)...)
			})
			b.resultsAre("goes", seriesRows(1, 250))
			b.stopsWith("stops", "input was lost", "SRC has been made anew")
			b.start("riffle", "deploy", "stops.yaml").says("goes on past")
			b.until("stops", "goes on", func(s status) bool { return s.Failure == "" })
			b.resultsAre("stops", seriesRows(1, 250))
			b.gapsAre("stops", 1, 0)
			b.gapsAre("goes", 1, 0)
		})
	}
}

func TestAStreamThatIsMadeAnewBeforeItWasReadStopsTheJob(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	config := jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}}
	b.stream(config)
	b.publish("src", series(1, 10)...)
	b.deploy("j", "{lanes: 1, input: {subjects: src, start: new}}")
	b.check(b.js.DeleteStream(t.Context(), "SRC"))
	b.stream(config)
	b.publish("src", series(11, 30)...)
	b.nodes(1)
	b.stopsWith("j", "SRC has been made anew")
	b.run("riffle", "deploy", "j.yaml")
	b.resultsAre("j", seriesRows(11, 30))
}

func TestAnEmptyStreamThatIsMadeAnewStopsTheJob(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	if strings.HasPrefix(b.nc.ConnectedServerVersion(), "2.12.") {
		t.Skip("an update of a stream looks the same on this server")
	}
	config := jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}}
	b.stream(config)
	b.deploy("j", "{lanes: 1, input: {subjects: src}}")
	b.publish("src", series(1, 10)...)
	b.check(b.js.DeleteStream(t.Context(), "SRC"))
	b.stream(config)
	b.nodes(1)
	b.stopsWith("j", "SRC has been made anew")
	b.publish("src", series(11, 12)...)
	b.run("riffle", "deploy", "j.yaml")
	b.resultsAre("j", seriesRows(11, 12))
}

func TestAMemoryStreamThatComesBackEmptyStopsTheJob(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 3)
	b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}, Storage: jetstream.MemoryStorage})
	b.deploy("j", "{lanes: 1, input: {subjects: src}}")
	mapNodes, _ := b.nodes(1)
	b.publish("src", series(1, 100)...)
	b.hasRead("j", 100)
	frozen(mapNodes[0], func() {
		b.whileServersAreDown(func() {})
		eventually(t, "the stream is back", func() bool {
			_, err := b.js.Publish(t.Context(), "src", []byte(`{"n":101}`), jetstream.WithMsgID("101"))
			return err == nil
		})
		b.publish("src", series(102, 250)...)
	})
	b.stopsWith("j", "SRC has been made anew")
	b.run("riffle", "deploy", "j.yaml")
	b.resultsAre("j", seriesRows(1, 250))
}

func TestAStreamThatFallsBackStopsTheJob(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stream, subject string
		more            int
		resume          []string
	}{
		"a user's stream, which grows past its old end": {"SRC", "src", 150, nil},
		"a user's stream, which stays short":            {"SRC", "src", 5, []string{"--replace"}},
		"the input, which grows past its old end":       {"_input", "riffle.j.in", 150, []string{"--replace"}},
		"the input, which stays short":                  {"_input", "riffle.j.in", 5, []string{"--replace"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}})
			b.deploy("j", "{lanes: 2, input: {subjects: src}}")
			b.publish(c.subject, series(1, 60)...)
			fallBack := b.copyStream(c.stream)
			b.publish(c.subject, series(61, 100)...)
			mapNodes, reduceNodes := b.nodes(1)
			b.hasRead("j", 100)
			b.until("j", "has trimmed its input", func(status) bool { return b.streamState("_input").Msgs == 0 })
			mapNodes[0].kill()
			reduceNodes[0].kill()
			fallBack()
			b.publish(c.subject, series(101, 100+c.more)...)
			// A trim by the old positions would leave no sign.
			reduceNodes[0].start()
			b.until("j", "has its publisher", func(s status) bool {
				return strings.Contains(s.Tasks[len(s.Tasks)-1].Node, fmt.Sprint("-", reduceNodes[0].cmd.Process.Pid, "-"))
			})
			outlast(2 * trimTakes)
			mapNodes[0].start()
			b.stopsWith("j", "input was lost", "has fallen back to an older copy")
			b.run("riffle", append([]string{"deploy", "j.yaml"}, c.resume...)...)
			b.resultsAre("j", seriesRows(1, 100+c.more))
		})
	}
}

const trimTakes = 500 * time.Millisecond

func (b *bed) streamState(ending string) (state jetstream.StreamState) {
	for info := range b.js.ListStreams(b.t.Context()).Info() {
		if strings.HasSuffix(info.Config.Name, ending) {
			state = info.State
		}
	}
	return state
}

func TestResultsThatFallBackAreStoredAgain(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", "lanes: 1")
	fallBack := b.copyStream("_results")
	b.nodes(1)
	b.publish("riffle.j.in", series(1, 20)...)
	b.hasRead("j", 20)
	fallBack()
	b.resultsAre("j", seriesRows(1, 20))
}

func TestACommitLogThatFallsBackCannotChangeResults(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.stream(jetstream.StreamConfig{Name: "A", Subjects: []string{"a"}})
	b.stream(jetstream.StreamConfig{Name: "B", Subjects: []string{"b"}})
	b.deploy("j", "{lanes: 1, input: {subjects: [a, b]}}")
	fallBack := b.copyStream("_commits")
	mapNodes, reduceNodes := b.nodes(1)
	// Read again at once, these come lane by lane.
	for n, record := range series(1, 4) {
		b.publish([]string{"a", "b"}[n%2], record)
		b.hasRead("j", int64(n+1))
	}
	mapNodes[0].kill()
	reduceNodes[0].kill()
	fallBack()
	mapNodes[0].start()
	b.until("j", "has read all again", func(s status) bool { return s.Totals.Read == 4 })
	reduceNodes[0].start()
	s := b.until("j", "has stopped or caught up", func(s status) bool { return s.Failure != "" || s.Live.Read == 4 })
	if s.Failure != "" && !strings.Contains(s.Failure, "no longer leads to message") {
		t.Errorf("the job has stopped for another cause: %s", s.Failure)
	}
	b.holdsExactly("j", map[string]string{"results.all": strings.Join(series(1, 4), "")})
}

// backUp takes a snapshot as the nats tool does, and returns a function that restores it.
func (b *bed) backUp(stream string) (restore func()) {
	b.t.Helper()
	ask := func(subject string, body []byte) *nats.Msg {
		b.t.Helper()
		reply, err := b.nc.Request(subject, body, patience)
		b.check(err)
		if strings.Contains(string(reply.Data), `"error"`) {
			b.t.Fatalf("%s: %s", subject, reply.Data)
		}
		return reply
	}
	inbox := nats.NewInbox()
	chunks, err := b.nc.SubscribeSync(inbox)
	b.check(err)
	var head struct {
		Config json.RawMessage `json:"config"`
		State  json.RawMessage `json:"state"`
	}
	b.check(json.Unmarshal(ask("$JS.API.STREAM.SNAPSHOT."+stream, fmt.Appendf(nil, `{"deliver_subject":%q,"no_consumers":true}`, inbox)).Data, &head))
	var archive [][]byte
	for len(archive) == 0 || len(archive[len(archive)-1]) > 0 {
		chunk, err := chunks.NextMsg(patience)
		b.check(err)
		if chunk.Reply != "" {
			b.check(chunk.Respond(nil))
		}
		archive = append(archive, chunk.Data)
	}
	return func() {
		b.t.Helper()
		request, err := json.Marshal(head)
		b.check(err)
		var target struct {
			Subject string `json:"deliver_subject"`
		}
		b.check(json.Unmarshal(ask("$JS.API.STREAM.RESTORE."+stream, request).Data, &target))
		for _, chunk := range archive {
			ask(target.Subject, chunk)
		}
	}
}

func TestAStreamThatIsRestoredOrUpdatedGoesOn(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}})
	b.deploy("j", "{lanes: 1, input: {subjects: src}}")
	b.reconfigure("SRC", func(c *jetstream.StreamConfig) { c.Description = "changed while it is empty" })
	b.whileServersAreDown(func() {})
	b.publish("src", series(1, 100)...)
	b.hasRead("j", 100)
	restore := b.backUp("SRC")
	b.check(b.js.DeleteStream(t.Context(), "SRC"))
	b.until("j", "waits for the stream", func(s status) bool { return strings.Contains(s.Why, "goes on if it is restored") })
	restore()
	b.publish("src", series(101, 150)...)
	b.resultsAre("j", seriesRows(1, 150))
	b.gapsAre("j", 0, 0)
}

func TestAJobGoesOnFromABackupOfAllItsStreams(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}})
	b.stream(jetstream.StreamConfig{Name: "UNREAD", Subjects: []string{"unread.*"}})
	service := b.service("{lanes: 1, input: {subjects: [src, unread.a]}}")
	mapNodes, reduceNodes := b.nodes(1)
	b.publish("src", series(1, 3)...)
	position := service.rowsAre(client.Position{}, seriesRows(1, 3))
	mapNodes[0].kill()
	reduceNodes[0].kill()
	b.publish("unread.b", series(0, 0)...)
	for _, name := range b.streamNames() {
		restore := b.backUp(name)
		b.check(b.js.DeleteStream(t.Context(), name))
		restore()
	}
	b.publish("src", series(4, 5)...)
	b.nodes(1)
	service.rowsAre(position, seriesRows(4, 5))
	b.publish("riffle.j.end", "")
	b.publish("unread.a", series(6, 6)...)
	b.resultsAre("j", seriesRows(1, 6))
}

func TestAStreamThatGetsItsMessagesAgainIsWaitedFor(t *testing.T) {
	t.Parallel()
	t.Run("a mirror", func(t *testing.T) {
		t.Parallel()
		b := newServeBed(t)
		b.stream(jetstream.StreamConfig{Name: "ALL", Subjects: []string{"src"}})
		mirror := jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ALL"}}
		b.stream(mirror)
		b.deploy("j", "{lanes: 1, input: {stream: COPY, on_gap: continue}}")
		b.publish("src", series(1, 5)...)
		b.hasRead("j", 5)
		restore := b.backUp("ALL")
		b.check(errors.Join(b.js.DeleteStream(t.Context(), "ALL"), b.js.DeleteStream(t.Context(), "COPY")))
		b.stream(mirror)
		b.until("j", "waits for the mirror", func(s status) bool { return strings.Contains(s.Why, "is to get again") })
		b.replace("j", "{lanes: 2, input: {stream: COPY, on_gap: continue}}").exits(0)
		b.until("j", "still waits for the mirror", func(s status) bool { return strings.Contains(s.Why, "is to get again") })
		restore()
		b.publish("src", series(6, 6)...)
		b.resultsAre("j", seriesRows(1, 6))
	})
	t.Run("another job's results", func(t *testing.T) {
		t.Parallel()
		b := newNATSBed(t, 1)
		b.deploy("up", "lanes: 1")
		b.deploy("down", "{lanes: 1, input: {stream: riffle_up_results}}")
		fallBack := b.copyStream("up_results")
		b.nodes(1)
		b.publish("riffle.up.in", series(1, 3)...)
		b.hasRead("down", 3)
		fallBack()
		b.publish("riffle.up.in", series(4, 4)...)
		b.resultsAre("down", seriesRows(1, 4))
	})
}

func TestAJobStopsWhenTheJobThatItReadsFallsBackWhole(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]int{"and stays short": 4, "and grows past its old end": 8} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			b.deploy("up", "lanes: 1")
			b.deploy("down", "{lanes: 1, input: {stream: riffle_up_results}}")
			fallBack := b.copyStream(slices.DeleteFunc(b.streamNames(), func(name string) bool { return !strings.HasPrefix(name, "riffle_up_") })...)
			mapNodes, reduceNodes := b.nodes(1)
			b.publish("riffle.up.in", series(1, 3)...)
			b.hasRead("down", 3)
			mapNodes[0].kill()
			reduceNodes[0].kill()
			fallBack()
			b.publish("riffle.up.in", series(4, last)...)
			b.nodes(1)
			b.stopsWith("down", "riffle_up_results has been made anew, or has fallen back", "going on counts those twice")
			b.run("riffle", "deploy", "down.yaml")
			b.resultsAre("down", seriesRows(1, last))
		})
	}
}
