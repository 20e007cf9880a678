package topology

import (
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// OutputKeys returns the keys of `output`.
func OutputKeys() []Key {
	return []Key{
		{Name: "update", Default: "off", Doc: "Makes live results [a table that follows the input](updates.md), and is how often its changes go out at most, such as `1s`. With `kv` it is `1s` unless given."},
		{Name: "key", form: listOf(aValue()), Doc: "The fields of the results that are a row's identity, in that table and in `kv`. By default, its window and its `by` fields."},
		{Name: "kv", Doc: "A NATS KV bucket that keeps each row under its key. It is created if need be."},
		{Name: "subject", Doc: "A subject on which each row or change [is also published](outputs.md#on-a-subject-of-your-own). A token such as `{service}` stands for that field of the row."},
		{Name: "keep", Default: "7d", Doc: "How long NATS keeps results and rejects. A table's rows stay, and this limits its history."},
		{Name: "root", Doc: "The name of the root element in XML output."},
		{Name: "row", Doc: "The name of each row's element in XML output."},
	}
}

// output reads the job's `output`, and returns the arguments of the step that takes its results.
func (l *loader) output(n *yaml.Node) plan.Args {
	keys, out := l.settings(n, "output", OutputKeys()), &l.plan.Output
	*out = plan.Output{Keep: l.duration(keys["keep"], 7*24*time.Hour), Root: l.text(keys["root"]), Row: l.text(keys["row"]), KV: l.bucket(keys["kv"])}
	if out.Keep < time.Second {
		l.fail(keys["keep"], "results must be kept for at least 1s")
	}
	out.Update = l.update(keys["update"], keys["kv"] != nil)
	args := plan.Args{}
	if keys["kv"] != nil {
		args["kv"] = plan.Arg{Text: out.KV, At: pos(keys["kv"])}
	}
	if out.Subject = l.subjectTemplate(keys["subject"]); out.Subject != "" {
		args["subject"] = plan.Arg{Text: out.Subject, At: pos(keys["subject"])}
	}
	if key := keys["key"]; key != nil {
		args["key"] = l.arg(&plan.Param{Type: plan.Texts}, key)
		if out.Update == 0 && keys["kv"] == nil {
			l.fail(key, "`key` is a row's identity in a table, so the output needs `update` or `kv`")
		}
	}
	return args
}

func (l *loader) update(n *yaml.Node, hasBucket bool) time.Duration {
	const least = 10 * time.Millisecond
	switch text, given := l.scalar(n); {
	case !given && hasBucket:
		return time.Second
	case !given || text == "off":
		return 0
	}
	every := l.duration(n, time.Second)
	if every < least {
		l.fail(n, "update is `off`, or a length of time of at least %s", least)
	}
	return max(every, least)
}

// bucket reads the name of a KV bucket.
func (l *loader) bucket(n *yaml.Node) string {
	name, given := l.scalar(n)
	switch {
	case given && (name == "" || notInName.MatchString(name)):
		l.fail(n, "a bucket's name is ASCII letters, digits, - and _, and %q is not", name)
	case name == wire.JobsBucket || name == wire.NodesBucket:
		l.fail(n, "the bucket %s is Riffle's own", name)
	}
	return name
}

// subjectTemplate returns "" for one that has a mistake.
func (l *loader) subjectTemplate(n *yaml.Node) string {
	text, given := l.scalar(n)
	if _, err := wire.ParseSubjectTemplate(text); !given || !l.check(n, err) {
		return ""
	}
	return text
}
