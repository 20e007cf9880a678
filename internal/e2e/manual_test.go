//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// blocks returns a page's code in one language.
func (b *bed) blocks(page, language string) (all []string) {
	b.t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", page))
	b.check(err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		all = append(all, match[1])
	}
	return all
}

// typed runs the lines of a block as a shell would, with servers on the bed's address, and returns the last.
func (b *bed) typed(block string) (last *process) {
	b.t.Helper()
	for line := range strings.Lines(block) {
		line, background := strings.CutSuffix(strings.TrimSpace(line), " &")
		switch words := strings.Fields(line); {
		case words[0] == "export", words[0] == "sleep":
		case words[0] == "nats":
			b.natsCommand(line)
		case words[0] == "tail":
			_, in := b.piped(words[4], words[5:]...)
			b.feed(in, b.read(words[2]))
		case strings.HasPrefix(line, "riffle serve"):
			b.start(words[0], append(words[1:], "--listen", b.addresses[0], "--http", "off")...).says("msg=ready")
		default:
			last = b.start(words[0], words[1:]...)
			if !background && !strings.HasSuffix(line, "--follow") {
				last.exits(0)
			}
		}
	}
	return last
}

// natsCommand does what a line with `nats pub` or `nats kv get` does. The comment on the second has the value.
func (b *bed) natsCommand(line string) {
	b.t.Helper()
	if b.nc == nil {
		b.connect()
	}
	switch words := strings.Fields(line); words[1] {
	case "pub":
		b.check(b.nc.Publish(words[2], []byte(strings.Trim(words[3], "'"))))
	default:
		eventually(b.t, line, func() bool { return b.bucketValues(words[3])[words[4]] == words[len(words)-1] })
	}
}

func TestTheLeaderboardOfTheREADME(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}
	b.write("leaders.yaml", b.blocks("README.md", "yaml")[0])
	b.typed(b.blocks("README.md", "sh")[0])
}

func TestTheCommandsOfTheREADME(t *testing.T) {
	t.Parallel()
	withFiles := func(b *bed) (*bed, []string) {
		b.write("top-pages.yaml", b.blocks("README.md", "yaml")[1])
		b.check(os.Mkdir(filepath.Join(b.dir, "march"), 0o777))
		for _, name := range []string{"hits.jsonl", "march/1.jsonl"} {
			b.write(name, `{"ts":"2026-03-01T10:00:00Z","url":"/a","user":"u","status":200}`+"\n"+`{"ts":"2026-03-01T10:02:00Z","url":"/b","status":200}`+"\n")
		}
		return b, b.blocks("README.md", "sh")[1:]
	}
	const first = `{"window_start":"2026-03-01T10:00:00Z","window_end":"2026-03-01T10:01:00Z","url":"/a","hits":1,"visitors":1}` + "\n"

	b, blocks := withFiles(&bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}})
	b.typed(blocks[1])
	same(t, "the first row of top.csv", strings.Split(b.read("top.csv"), "\n")[1], "2026-03-01T10:00:00Z,2026-03-01T10:01:00Z,/a,2,1")
	follower := b.typed(blocks[2])
	eventually(t, "the first window is printed", func() bool { return follower.stdout.String() == first })

	b, blocks = withFiles(newBed(t))
	same(t, "the batch's first row", strings.SplitAfter(b.typed(blocks[3]).stdout.String(), "\n")[0], first)
}

func TestTheTablesOfTheManual(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	regions := b.userBucket("customers")
	regions.put("c1", `{"region":"north"}`)
	for _, job := range b.blocks("docs/updates.md", "yaml") {
		b.deploy("job", job)
	}
	for _, order := range []string{`"id":1,"amount":5`, `"id":2,"amount":7`, `"id":3,"amount":2`, `"id":1,"amount":6`, `"id":2,"op":"delete"`} {
		b.check(b.nc.Publish("shop.orders", []byte(`{"customer":"c1",`+order+`}`)))
	}
	b.bucketComesTo("revenue", map[string]string{"north": `{"region":"north","orders":2,"amount":8}`})
	regions.put("c1", `{"region":"south"}`)
	b.bucketComesTo("revenue", map[string]string{"south": `{"region":"south","orders":2,"amount":8}`})
	b.publish("riffle.balances.in", `{"account":"ann","amount":3}`)
	b.printsTable("richest", `{"account":"ann","balance":3}`+"\n")
}

// The hour must be whole with the rows of its last minute, though the first job gives no later row.
func TestTheChainedJobsOfTheManual(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	jobs := b.blocks("docs/live.md", "yaml")
	b.deploy("job", strings.Replace(jobs[0], "  time: ts\n", "  time: ts\n  idle: never\n", 1))
	b.deploy("job", jobs[1])
	for _, hit := range [][2]string{{"a", "10:58:00"}, {"b", "10:58:30"}, {"b", "10:59:00"}, {"a", "10:59:30"}, {"b", "10:59:50"}, {"a", "11:00:15"}} {
		b.check(b.nc.Publish("web.hits.eu", fmt.Appendf(nil, `{"url":"/%s","ts":"2026-03-01T%sZ"}`, hit[0], hit[1])))
	}
	const hour = `{"window_start":"2026-03-01T10:00:00Z","window_end":"2026-03-01T11:00:00Z",`
	b.printsTable("hours", hour+`"url":"/b","hits":3,"rank":1}`+"\n"+hour+`"url":"/a","hits":2,"rank":2}`+"\n")
	if minutes := b.run("riffle", "results", "minutes"); strings.Contains(minutes, `"window_start":"2026-03-01T11`) {
		t.Errorf("the first job has gone past the hour:\n%s", minutes)
	}
}

func TestTheAggregateOfTheGoPage(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}
	code, use, _ := strings.Cut(section(t, "docs/go.md", "A whole aggregate"), "Build it with")
	s := b.shell()
	s.follow(code)
	if printed := b.inModule("till", "test", "-v", "-vet=off", "-ldflags=-w"); !strings.Contains(printed, "--- PASS: TestMode") {
		t.Errorf("the page's test has not run:\n%s", printed)
	}
	b.inModule("till", "build", "-ldflags=-w")
	s.follow(use)
}
