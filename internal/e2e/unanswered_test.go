//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/riffle/riffle/internal/broker"
)

// varying matches IDs and numbers, by which requests of one kind differ.
var varying = regexp.MustCompile(`[a-z2-7]{12}|[0-9]+`)

// deafServer stands for a cluster whose streams are between leaders, or too new for their subjects
// to have reached each server. It sends the first requests of each kind where nobody listens.
type deafServer struct {
	url string

	mu    sync.Mutex
	kinds map[string]int
}

func newDeafServer(t *testing.T, server string) *deafServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	d := &deafServer{url: urlOf(listener.Addr().String()), kinds: map[string]int{}}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { d.serve(client, server) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return d
}

// serve returns when the client has gone.
func (d *deafServer) serve(client net.Conn, server string) {
	defer func() { _ = client.Close() }()
	upstream, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	var answering sync.WaitGroup
	answering.Go(func() { _, _ = io.Copy(client, upstream) })
	for in := bufio.NewReader(client); err == nil; {
		err = d.forward(upstream, in)
	}
	_ = upstream.Close()
	answering.Wait()
}

// forward passes on one operation of the NATS protocol.
func (d *deafServer) forward(to io.Writer, from *bufio.Reader) error {
	line, err := from.ReadString('\n')
	if err != nil {
		return err
	}
	var body []byte
	if words := strings.Fields(line); words[0] == "PUB" || words[0] == "HPUB" {
		size, _ := strconv.Atoi(words[len(words)-1])
		body = make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(from, body); err != nil {
			return err
		}
		if strings.HasPrefix(words[2], "_INBOX.") && d.ignores(words[1], string(body)) {
			line = strings.Replace(line, words[1], "nobody", 1)
		}
	}
	_, err = fmt.Fprintf(to, "%s%s", line, body)
	return err
}

func (d *deafServer) ignores(subject, body string) bool {
	// The client library itself sends a publish three times.
	kind, times := subject, 3
	if strings.HasPrefix(subject, "$JS.") {
		kind, times = subject+body, 1
	}
	kind = varying.ReplaceAllString(kind, "")
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kinds[kind]++
	return d.kinds[kind] <= times
}

// unanswered runs a riffle command whose first requests of each kind get no answer.
func (b *bed) unanswered(t *testing.T, args ...string) string {
	t.Helper()
	return b.run("riffle", append(args, "--server", newDeafServer(t, b.addresses[0]).url)...)
}

const onSubjects = "input: {subjects: web}\n" + sumJob

func TestCommandsRepeatWhatNobodyAnswers(t *testing.T) {
	t.Parallel()
	for name, try := range map[string]func(*testing.T, *bed){
		"serve": func(t *testing.T, b *bed) {
			deaf := newDeafServer(t, b.addresses[0])
			b.start("riffle", "serve", b.write("j.yaml", onSubjects), "--no-nodes", "--http", "off", "--server", deaf.url).says("msg=ready")
			b.sums("j", "b")
		},
		"replace": func(t *testing.T, b *bed) {
			b.deploy("j", sumJob)
			b.unanswered(t, "deploy", "--replace", b.write("j.yaml", onSubjects))
			b.sums("j", "b")
		},
		"replace of a job that has lost its log": func(t *testing.T, b *bed) {
			b.deploy("j", sumJob)
			b.check(b.js.DeleteStream(t.Context(), b.open("j").LogStream()))
			b.unanswered(t, "deploy", "--replace", "--force", b.write("j.yaml", onSubjects))
			b.sums("j", "b")
		},
		"read and remove": func(t *testing.T, b *bed) {
			b.deploy("j", onSubjects)
			b.sums("j", "b")
			same(t, "the results", b.unanswered(t, "results", "j", "--batch", "b"), sumOut)
			b.unanswered(t, "status", "j")
			b.publishWith("riffle.j.in", `{"n":1}`, "Riffle-Batch", "open")
			b.unanswered(t, "abort", "j", "--batch", "open")
			b.unanswered(t, "remove", "j", "--yes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			try(t, newServeBed(t))
		})
	}
}

func TestADeployThatIsNotAnsweredAtFirstStoresAll(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.unanswered(t, "deploy", b.write("j.yaml", onSubjects))
	if reserved, err := b.open("j").ReservedBytes(t.Context()); reserved != broker.ReserveBytes {
		t.Errorf("the reserve has %d bytes: %v", reserved, err)
	}
	b.nodes(1)
	b.sums("j", "b")
}

func TestAReplaceAcrossALeafLinkRepeatsWhatNobodyAnswers(t *testing.T) {
	t.Parallel()
	b, _ := newHubBed(t, "")
	const domain = "--js-domain=hub"
	b.replace("j", "input: {subjects: web}", domain).exits(0)
	maps, _ := b.start("mapnode", domain), b.start("reducenode", domain)
	results := b.start("riffle", "results", "j", "--follow", domain)
	b.check(b.nc.Publish("web", []byte(`{"n":1}`)))
	eventually(t, "the old job has read a record", func() bool { return results.stdout.String() == `{"n":1}`+"\n" })
	maps.kill()
	b.check(b.nc.Publish("web", []byte(`{"n":2}`)))
	b.unanswered(t, "deploy", "--replace", "--force", b.write("j.yaml", "input: {subjects: web}\nsteps: [{set: {n: -n}}]"), domain)
	b.start("mapnode", domain)
	eventually(t, "the new job has read the next", func() bool { return results.stdout.String() == `{"n":1}`+"\n"+`{"n":-2}`+"\n" })
}
