// Package riffle adds Go code to Riffle's jobs, and runs jobs from Go.
//
// [Function], [Map], [Aggregate] and [Reducer] each make an [Extension], which job files use by its
// name. [Main] gives a program all of Riffle's commands with those extensions, and [Run] runs one
// batch inside a program. To send records to a deployed job and read its results, see the package
// [github.com/riffle/riffle/client].
//
// # What an extension must do
//
// Its results must depend on its input alone: not on the clock, chance, the order of a map or any
// earlier call. It is called from several goroutines at once, and may be called more than once for
// one record, as after a crash. All nodes must have the same code under one name.
//
// It may keep and change all values that it is given. An error or a panic rejects the record, or
// the group, with the cause, and drops all that the call has emitted.
//
// # Types
//
// A record is a struct, each of whose exported fields has its name in a json tag, or a map with
// string keys. The values are:
//
//	null    a nil pointer or interface; it leaves any other type at its zero value
//	bool    bool
//	number  any integer or float type that it fits, or json.Number, which is exact
//	time    time.Time, in UTC; the zero Time gives null
//	text    string, or a type with UnmarshalText and MarshalText
//	list    a slice or an array
//	object  a struct or a map, as for a record
//
// As in expressions, text is read as the number or the time that it spells, and a string takes a
// number as it is spelled. An empty interface gets nil, bool, json.Number, time.Time, string, []any
// or map[string]any. Options in tags are ignored. Other types, []byte and time.Duration among them,
// are refused when Main or Run starts.
package riffle

import (
	"iter"
	"os"

	"github.com/riffle/riffle/internal/cli"
	"github.com/riffle/riffle/internal/extension"
)

// Extension is Go code under a name that jobs can use. A name is ASCII letters, digits and _, starts
// with a letter, and belongs to one extension. It hides a built-in function of the same name.
type Extension struct{ wrapped *extension.Extension }

// Function makes a function for expressions, such as distance(from, to).
//
// If In is a struct, its fields take the arguments in order, and need no tags. Any other type, and
// time.Time, takes one argument. If an argument is null, the result is null and f is not called,
// unless that argument's type is a pointer or an interface.
func Function[In, Out any](name string, f func(In) (Out, error)) Extension {
	return Extension{extension.NewFunction(name, f)}
}

// Map makes a step that replaces each record with any number of rows. A job uses it as
//
//	steps:
//	  - map: NAME
//
// If In is a struct, only its fields are read, and the job counts on those that are no pointers or
// interfaces, as it does on the fields of an expression. emit copies its row. It must not be called
// from two goroutines at once, or after f has returned.
func Map[In, Out any](name string, f func(record In, emit func(Out)) error) Extension {
	return Extension{extension.NewMap(name, f)}
}

// Reducer makes a step that sees all records of a group, and emits any number of rows. A job uses it as
//
//	steps:
//	  - reduce: {with: NAME, by: [user], order: [ts]}
//
// The records come by order, and then by their own values, field by field. Until f returns, one
// goroutine at a time can range over them as often as it likes, one loop within another too, even
// if they are larger than memory. In and emit are as for [Map]. Rows start with the by fields.
//
// Every record travels to the reducer, so an [Aggregate] is faster where one will do.
func Reducer[In, Out any](name string, f func(records iter.Seq[In], emit func(Out)) error) Extension {
	return Extension{extension.NewReducer(name, f)}
}

// Main runs the command line as the riffle command does, with the given extensions, and exits.
// The program also has the subcommands mapnode, reducenode and producer.
func Main(extensions ...Extension) { os.Exit(cli.Program(unwrap(extensions))) }

func unwrap(extensions []Extension) (set extension.Set) {
	for _, e := range extensions {
		set = append(set, e.wrapped)
	}
	return set
}
