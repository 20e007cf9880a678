//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestRejectsAreMendedAndSentAgain(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("tolls", "steps: [{aggregate: {by: gate, values: {paid: sum(paid)}}}]")
	for _, file := range []struct{ name, text, rejected string }{
		{"may.jsonl", `{"gate":"A","paid":1}` + "\n" + `{"gate":"B","paid":"five"}` + "\n", `{"gate":"B","paid":"five"}` + "\n"},
		{"may.csv", "Tolls in May\r\n\"note; if any\";gate;paid\r\n;A;1\r\n\"two\nlines\";B;five\r\n", "\"note; if any\";gate;paid\n\"two\nlines\";B;five\n"},
		{"may.tsv", "gate\tpaid\tnote\nA\t1\nB\tfive\tcaf\xe9\n", "gate\tpaid\tnote\nB\tfive\tcaf\xe9\n"},
	} {
		batch := strings.ReplaceAll(file.name, ".", "-")
		b.write(file.name, file.text)
		b.run("producer", "tolls", file.name, "--batch", batch)
		b.start("riffle", "results", "tolls", "--batch", batch).exits(3)
		records := b.run("riffle", "rejects", "tolls", "--records", "--batch", batch)
		same(t, "the rejected records", records, file.rejected)
		same(t, "those by their source", b.run("riffle", "rejects", "tolls", "--records", "--source", file.name), records)

		mended := b.write("mended-"+file.name, strings.NewReplacer("five", "5", "\xe9", "é").Replace(records))
		b.run("producer", "tolls", mended, "--batch", batch+"-mended")
		same(t, "the mended batch", b.run("riffle", "results", "tolls", "--batch", batch+"-mended"), `{"gate":"B","paid":5}`+"\n")
	}
	mixed := b.start("riffle", "rejects", "tolls", "--records")
	mixed.exits(1)
	mixed.says("the rejects from may.jsonl and from may.csv do not have the same header")
}

func TestRemoveAsksFirst(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "steps: [{select: a}]")
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Skip("there is no pseudo-terminal:", err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	for _, answer := range []struct {
		text string
		code int
	}{{"\n", 1}, {"no\n", 1}, {"y\n", 0}} {
		b.status("j")
		remove := b.command("riffle", "remove", "j")
		remove.stdin = terminal
		remove.start().says("Delete j, with its unread input and its results? [y/N]")
		b.feed(keyboard, answer.text)
		remove.exits(answer.code)
	}
	b.start("riffle", "status", "j").says("no job is deployed")
}
