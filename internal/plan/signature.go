package plan

// Signature says how a kind of step is written, for front ends, checks, help and the reference.
type Signature struct {
	Name string
	// Example is a value for it.
	Example, Doc string
	// Keys are those of its value, if that may be a mapping with fixed keys. Value describes any other value.
	Keys  []Param
	Value *Param
	// Reduces is set for a step that shuffles.
	Reduces bool
	// Sides are the two keys, if it has such, whose "input" names what it brings together. With none, the first is the rows so far.
	Sides []string
	// OwnInput is set if it may stand among an input's own steps, and MayBeEmpty if it needs no value.
	OwnInput, MayBeEmpty bool
}

// Param describes one argument.
type Param struct {
	Name, Doc string
	// Default is as a job would write it.
	Default  string
	Required bool
	Type     Type

	// Words are those that a Choice may be. Fields may be one of them too, in place of a list.
	Words []string
	// Most is the limit of a Count.
	Most int
	// Example is one of Named.
	Example string
	// Keys are those of a Group.
	Keys []Param
}

// Type says how an argument is written.
type Type uint8

// The types of argument, each with the field of an Arg that has it.
const (
	Text        Type = iota // Text
	Choice                  // Text
	Texts                   // Texts
	Bool                    // Flag
	Integer                 // Number
	Count                   // Number, from 1
	Expression              // Exprs, with one
	Expressions             // Exprs
	Named                   // Exprs, with the names that they are given
	Fields                  // Exprs, each named as it is written unless it is given a name
	Order                   // Exprs, with their directions
	Ranking                 // as Order, but the first must say its direction
	Literals                // Exprs that are constants
	Group                   // Groups, with one
)
