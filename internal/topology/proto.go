package topology

import (
	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/plan"
)

// ProtoKeys returns the keys of `input.proto`.
func ProtoKeys() []Key {
	return []Key{
		{Name: "file", Doc: "The `.proto` file, relative to the job file. What it defines is stored with a deployed job."},
		{Name: "message", Doc: "The records' message, such as `api.Hit`. It can be left out if the file has only one."},
		{Name: "imports", form: listOf(aValue()), Doc: "Folders with imported files, besides those that lead to `file`."},
	}
}

// proto reads where an input's messages are defined, and makes that its format.
func (l *loader) proto(in *plan.Input, keys map[string]*yaml.Node) {
	n := keys["proto"]
	switch {
	case n == nil && in.Format == format.Protobuf:
		l.fail(keys["format"], "protobuf needs its definitions, as in `proto: {file: api.proto, message: api.Hit}`")
		return
	case n == nil:
		return
	case in.Format != "" && in.Format != format.Protobuf:
		l.fail(n, "proto defines Protocol Buffers, so the format cannot be %s", in.Format)
		return
	}
	in.Format = format.Protobuf
	before, given := len(l.mistakes), map[string]*yaml.Node{"file": n}
	if n.Kind == yaml.MappingNode {
		given = l.settings(n, "proto", ProtoKeys())
	}
	file := plan.ProtoFile{Path: l.text(given["file"]), Message: l.text(given["message"]), Imports: l.texts(given["imports"]), MessageAt: pos(n)}
	switch {
	case len(l.mistakes) > before:
		return
	case file.Path == "":
		l.fail(n, "proto needs the file with the definitions, as in `proto: {file: api.proto, message: api.Hit}`")
		return
	case given["message"] != nil:
		file.MessageAt = pos(given["message"])
	}
	file.At = pos(given["file"])
	in.ProtoFile = &file
}
