// Package extension wraps users' Go functions for the engine, and converts values for them.
//
// What a function is given borrows nothing, so it may keep it. Its panics become errors, and so do
// results that no record can hold.
package extension

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/riffle/riffle/internal/expr"
)

// Kind says where a job can use an extension.
type Kind string

// The kinds of extension.
const (
	Function  Kind = "function"
	Map       Kind = "map step"
	Aggregate Kind = "aggregate"
	Reducer   Kind = "reducer"
)

// Declaration is all that it takes to plan a job that uses an extension. It is stored with the job.
type Declaration struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Takes are a call's arguments, or the fields that a step reads. It is nil for a step that reads whole records.
	Takes []Parameter `json:"takes"`
	// Gives are the fields of a step's rows. It is nil if only the rows can tell.
	Gives []string `json:"gives"`
}

// Parameter is one argument or field. An argument has no name.
type Parameter struct {
	Name string `json:"name"`
	// Optional is set if its Go type tells null from other values.
	Optional bool `json:"optional"`
}

func (d *Declaration) String() string { return fmt.Sprintf("the Go %s %s", d.Kind, d.Name) }

// Extension is a user's code. It is immutable. With only a Declaration, it stands in for code that
// the program lacks: a job that uses it can be compiled and looked at, and not run.
//
// Its functions take the encodings of what it Takes, one after another, or that of a whole record.
// A row is likewise the encodings of what it Gives, or that of an object.
type Extension struct {
	Declaration
	mistake error

	// Check reports whether the input converts, and for an aggregate whether it can be added.
	Check func(in Input) error
	// Call is a function's, and appends the encoding of its result.
	Call func(dst []byte, in Input) ([]byte, error)
	// Map is a map step's, and Reduce a reducer's. A row is valid only during emit, whose error fails the call.
	Map    func(in Input, emit func(row []byte) error) error
	Reduce func(group func(yield func(Input) bool), emit func(row []byte) error) error
	// NewPartial is an aggregate's.
	NewPartial func() Partial
}

// Input is the encoded values that an extension takes, with the way to read times among them.
type Input struct {
	Values string
	Times  expr.TimeReader
}

// Set is the extensions of one program.
type Set []*Extension

// Find returns the extension of a name, or nil.
func (s Set) Find(name string) *Extension {
	if i := slices.IndexFunc(s, func(e *Extension) bool { return e.Name == name }); i >= 0 {
		return s[i]
	}
	return nil
}

// Names returns the names of the extensions of some kinds.
func (s Set) Names(kinds ...Kind) (names []string) {
	for _, e := range s {
		if slices.Contains(kinds, e.Kind) {
			names = append(names, e.Name)
		}
	}
	return names
}

// Check returns all that is wrong with how the extensions were made.
func (s Set) Check() (err error) {
	if slices.Contains(s, nil) {
		return errors.New("an Extension is empty; Function, Map, Aggregate and Reducer make them")
	}
	for i, e := range s {
		switch {
		case e.mistake != nil:
			err = errors.Join(err, fmt.Errorf("%s: %w", e, e.mistake))
		case !expr.CanName(e.Name):
			err = errors.Join(err, fmt.Errorf("%q cannot name a Go %s: a name is ASCII letters, digits and _, "+
				"starts with a letter, and is no word of the expressions' syntax", e.Name, e.Kind))
		case s[:i].Find(e.Name) != nil:
			err = errors.Join(err, fmt.Errorf("two extensions are named %s", e.Name))
		}
	}
	return err
}

// Resolve returns an extension for each declaration: the set's own if that is declared alike, and
// otherwise one that stands in, which lacking then describes.
func (s Set) Resolve(declarations []Declaration) (resolved Set, lacking []string) {
	for _, d := range declarations {
		own := s.Find(d.Name)
		switch {
		case own == nil || own.Kind != d.Kind:
			own, lacking = &Extension{Declaration: d}, append(lacking, d.String())
		case !reflect.DeepEqual(own.Declaration, d):
			own, lacking = &Extension{Declaration: d}, append(lacking, d.String()+" with the fields that it was deployed with")
		}
		resolved = append(resolved, own)
	}
	return resolved, lacking
}
